// When a serving task makes way for its successor, in an update, a rollback or a drain.
//
// The successor is made while its predecessor serves. It gets an address and a node, and that node pulls its image and
// creates its container. Under start-first it then starts, and the predecessor stops once it runs. Under stop-first,
// and whenever it needs what the predecessor holds, the predecessor stops at that point and the successor waits for it
// (start.hpp). So a successor that cannot be prepared costs nothing. There are three exceptions: a successor that
// needs its predecessor's address cannot be prepared first, nor can successors that wait for each other's predecessors
// (deadlock.hpp), and a drain does not wait for a successor that no node can take.
#include "plan/allocator/ipam.hpp"
#include "plan/orchestrator/deadlock.hpp"
#include "plan/orchestrator/orchestrate.hpp"
#include "plan/orchestrator/rebalance.hpp"
#include "plan/scheduler/filters.hpp"

namespace shoal::plan {
namespace {

bool has_address_in(const Task& task, const NetworkId& network) {
  return std::ranges::count(task.interfaces, network, &Interface::network) > 0;
}

// Finds the successors that lack an address which only their predecessor can give them.
class AddressShortage {
 public:
  explicit AddressShortage(OrchestratorPass& pass) : pass_(pass) {}

  bool is_ended_by_predecessor(const Slot& slot) {
    if (slot.head->reason != TaskReason::no_address) return false;
    const auto [known, is_new] = full_.try_emplace(slot.head->task_template);
    if (is_new) known->second = find_full_networks(pass_.snapshot.task_template_of(*slot.head));
    const auto is_held = [&](const NetworkId& network) { return has_address_in(*slot.predecessor, network); };
    return !known->second.empty() && std::ranges::all_of(known->second, is_held) && has_node_for_successor(pass_, slot);
  }

 private:
  // Empty if one of them is about to have a free address anyway.
  std::vector<NetworkId> find_full_networks(const TaskTemplate& task_template) const {
    std::vector<NetworkId> full;
    for (const Network* network : required_overlays(pass_.snapshot, task_template)) {
      if (!failed_with(choose_address(pass_.snapshot, *network, std::nullopt), ErrorKind::conflict)) continue;
      if (is_freeing_address(*network)) return {};
      full.push_back(network->id);
    }
    return full;
  }

  bool is_freeing_address(const Network& network) const {
    return std::ranges::any_of(pass_.snapshot.tasks_in(network.id), [this](const auto& entry) {
      const Task& task = *entry.second;
      if (!is_wanted(task.desired)) return occupies_node(task) && !pass_.is_lost(task);
      return task.service == pass_.service.id && live_predecessor_of(pass_.snapshot, task) != nullptr;
    });
  }

  OrchestratorPass& pass_;
  std::map<TaskTemplateId, std::vector<NetworkId>> full_;
};

// Whether the successor's present state began less than `replacement_timeout` ago.
bool is_worth_waiting_for(OrchestratorPass& pass, const Task& successor) {
  const Timestamp end = successor.status.timestamp + replacement_timeout;
  if (pass.context.now < end) pass.decision.revisit_at(end);
  return pass.context.now < end;
}

bool is_drained_regardless(OrchestratorPass& pass, const Slot& slot) {
  const Task& successor = *slot.head;
  if (!pass.must_leave(*slot.predecessor)) return false;
  if (successor.reason == TaskReason::no_address) return !has_node_for_successor(pass, slot);
  return finds_no_node(successor) ||
         (successor.status.state == TaskState::starting && !is_worth_waiting_for(pass, successor));
}

// For example, the drain was called off while the successor could not get its image.
bool has_needless_successor(OrchestratorPass& pass, const Slot& slot) {
  if (slot.head->is_rebalancing && is_being_rebalanced(pass.service)) return false;
  return slot.head->desired == TaskState::ready && pass.is_current(*slot.predecessor) &&
         !pass.must_leave(*slot.predecessor);
}

// An older manager was promoted after the successor was given its predecessor's host port. As leader it would start
// that successor at once, so the slot gets another one, by the rules for a cluster with such a manager.
bool has_unsafe_successor(OrchestratorPass& pass, const Slot& slot) {
  const Task& successor = *slot.head;
  const std::vector<PortConfig>& held = slot.predecessor->host_ports;
  return successor.desired == TaskState::ready && successor.node == slot.predecessor->node &&
         std::ranges::find_first_of(held, successor.host_ports, {}, key_of, key_of) != held.end() &&
         pass.may_get_older_leader();
}

bool waits_only_for_predecessor(OrchestratorPass& pass, const Task& successor) {
  if (!starts_after_predecessor(successor) || successor.status.state != TaskState::ready) return false;
  if (pass.context.now < successor.start_after) pass.decision.revisit_at(successor.start_after);
  return pass.context.now >= successor.start_after;
}

// The slots whose predecessor has stopped, and whose successor does not run yet.
std::uint64_t count_interrupted_slots(OrchestratorPass& pass) {
  std::uint64_t count = 0;
  for (const auto& [key, slot] : pass.slots()) {
    const Task* head = slot.head;
    if (head == nullptr || head->predecessor.empty() || slot.predecessor != nullptr) continue;
    if (!is_running(head) && !finds_no_node(*head) && is_worth_waiting_for(pass, *head)) ++count;
  }
  return count;
}

// Successors that failed at first can all become prepared at once, as when their image is pushed late. So parallelism
// is enforced here too, where the capacity is lost.
void interrupt_in_turn(OrchestratorPass& pass, const std::vector<const Slot*>& slots) {
  const std::uint64_t parallelism = update_config_of(pass.service).parallelism;
  std::uint64_t interrupted = count_interrupted_slots(pass);
  std::uint64_t displaced = 0;
  for (const Slot* slot : slots) {
    if (pass.decision.is_full() || (parallelism != 0 && interrupted++ >= parallelism)) break;
    pass.stop(*slot->predecessor);
    if (slot->head->stops_first) continue;
    ++displaced;
    Task successor = *slot->head;
    if (!std::exchange(successor.is_displacing, true)) pass.decision.batch.put(std::move(successor));
  }
  if (displaced == 0 || !is_rolling(pass.service)) return;
  Service service = pass.service;
  service.update_tally.displaced += displaced;
  pass.decision.batch.put(std::move(service));
}

// All predecessors in the cycle stop together, so that no update runs out of time while another pulls its image.
void break_deadlock(OrchestratorPass& pass, const Task& successor) {
  for (const Task* predecessor : find_deadlock(pass.snapshot, successor)) {
    OrchestratorPass owner{pass.snapshot, *pass.snapshot.find(predecessor->service), pass.context, pass.decision};
    owner.stop(*predecessor);
  }
}

}  // namespace

bool has_node_for_successor(const OrchestratorPass& pass, const Slot& slot, const std::vector<NodeId>& excluded) {
  const NodeFilter node_filter{pass.snapshot, pass.snapshot.task_template_of(*slot.head)};
  const auto can_take = [&](const Node& node) {
    if (std::ranges::count(excluded, node.id) > 0) return false;
    const NodeLoad& load = pass.snapshot.load_on(node.id);
    return !node_filter.reason_against(node, load) || node_filter.fits_only_without(*slot.predecessor, node, load);
  };
  if (is_global(pass.service)) return can_take(*pass.snapshot.find(slot.predecessor->node));
  return std::ranges::any_of(pass.snapshot.all<Node>(), [&](const auto& entry) { return can_take(*entry.second); });
}

void stop_predecessors(OrchestratorPass& pass) {
  AddressShortage shortage{pass};
  std::vector<const Slot*> in_the_way;
  const Task* without_node = nullptr;
  for (const auto& [key, slot] : pass.slots()) {
    if (pass.decision.is_full()) return;
    if (slot.predecessor == nullptr) continue;
    if (is_running(slot.head) || is_drained_regardless(pass, slot)) {
      pass.stop(*slot.predecessor);
    } else if (has_needless_successor(pass, slot) || has_unsafe_successor(pass, slot)) {
      pass.stop(*slot.head);
    } else if (is_held_by_pause(pass.service, *slot.head) && !pass.must_leave(*slot.predecessor)) {
      continue;
    } else if (waits_only_for_predecessor(pass, *slot.head) || shortage.is_ended_by_predecessor(slot)) {
      in_the_way.push_back(&slot);
    } else if (without_node == nullptr && slot.head->reason == TaskReason::no_node) {
      without_node = slot.head;
    }
  }
  if (pass.decision.batch.empty() && !in_the_way.empty()) interrupt_in_turn(pass, in_the_way);
  if (pass.decision.batch.empty() && without_node != nullptr) break_deadlock(pass, *without_node);
}

}  // namespace shoal::plan
