// While an update waits for one slot, the next slot's task is made and prepared, so that its turn begins with a
// container that is ready. Such a standby only saves time. It takes nothing that another task may need, it is removed
// as soon as its slot or its update changes, and its failure counts for nothing: the slot then gets an ordinary task in
// its turn.
#include <span>

#include "model/volumes/storage.hpp"
#include "plan/orchestrator/orchestrate.hpp"
#include "plan/scheduler/exclusive_resources.hpp"

namespace shoal::plan {
namespace {

// Beside a longer delay, the time to create a container does not matter, and the choice of a node would grow stale.
constexpr Duration max_delay_with_standbys = 30s;

bool takes_only_addresses(const Service& service) {
  const TaskSpec& spec = service.spec.task;
  const Resources reserved = spec.resources.value_or(ResourceRequirements{}).reservations.value_or(Resources{});
  return !needs_exclusive_use(make_task_template(service)) &&
         std::ranges::none_of(spec.container.mounts, is_lasting_bind) && reserved == Resources{} &&
         spec.placement.value_or(Placement{}).max_replicas == 0 && !host_options_of(service.spec.labels).gpus;
}

// A manager of an older release that took the lead would start a standby at once.
bool may_have_standbys(OrchestratorPass& pass) {
  const Service& service = pass.service;
  const auto lacks_place = [](const auto& entry) { return entry.second.head && finds_no_place(*entry.second.head); };
  return is_rolling(service) && !is_replaced(service) && service.spec.mode.replicated &&
         !service.update_tally.has_standby_failed && update_config_of(service).delay <= max_delay_with_standbys &&
         takes_only_addresses(service) && std::ranges::none_of(pass.slots(), lacks_place) &&
         !pass.may_get_older_leader();
}

bool awaits_its_turn(OrchestratorPass& pass, const Slot& slot) {
  return slot.outdated && slot.head != nullptr && is_serving(*slot.head) && !pass.must_leave(*slot.head);
}

bool is_failing(OrchestratorPass& pass, const Task& standby) {
  const Node* node = is_assigned(standby) ? pass.snapshot.find(standby.node) : nullptr;
  return is_terminal(standby.status.state) || has_node_error(standby) || finds_no_place(standby) ||
         pass.must_leave(standby) ||
         (node != nullptr && (node->status.state != NodeState::ready || !pass.covers(node)));
}

}  // namespace

void remove_standbys(OrchestratorPass& pass) {
  if (pass.standbys().empty()) return;
  const bool are_wanted = may_have_standbys(pass);
  bool has_failure = false;
  for (const auto& [key, standby] : pass.standbys()) {
    const auto slot = pass.slots().find(key);
    const bool is_wanted = are_wanted && pass.is_current(*standby) && slot != pass.slots().end() &&
                           awaits_its_turn(pass, slot->second) && slot->second.head->id == standby->predecessor;
    if (is_wanted && !is_failing(pass, *standby)) continue;
    has_failure = has_failure || is_wanted;
    pass.stop(*standby, TaskState::remove);
  }
  if (!has_failure) return;
  Service service = pass.service;
  service.update_tally.has_standby_failed = true;
  pass.decision.batch.put(std::move(service));
}

void add_standbys(OrchestratorPass& pass, const std::vector<const Slot*>& outdated, std::uint64_t count) {
  const auto is_prepared = [](const auto& entry) {
    return entry.second.head == nullptr || entry.second.head->status.state >= TaskState::ready;
  };
  if (pass.standbys().size() >= count || !std::ranges::all_of(pass.slots(), is_prepared) || !may_have_standbys(pass))
    return;
  for (const Slot* slot : std::span{outdated}.first(std::min<std::size_t>(count, outdated.size()))) {
    if (pass.decision.is_full()) return;
    if (pass.standbys().contains(slot->key) || !awaits_its_turn(pass, *slot)) continue;
    Task standby = pass.new_task(slot->key, TaskOrigin::update, slot->head);
    standby.is_standby = true;
    pass.decision.batch.put(std::move(standby));
  }
}

}  // namespace shoal::plan
