#include "plan/orchestrator/update_deadline.hpp"

namespace shoal::plan {
namespace {

// Both come on top of the stop grace period, because the new task may be waiting for an old one to stop.
constexpr Duration placement_timeout = 20s;
constexpr Duration preparation_timeout = 10min;

// A task that replaces one which was moved off its node before it ran is still part of the update.
bool is_on_its_way(const Slot& slot) {
  if (slot.head == nullptr || slot.outdated || is_running(slot.head)) return false;
  for (const Task* task : slot.tasks) {
    const bool has_failed = task->status.state == TaskState::failed || task->status.state == TaskState::rejected;
    if (task->is_overdue || (has_failed && task != slot.head)) return false;
    if (task->origin != TaskOrigin::move) return task->origin == TaskOrigin::update && !task->running_since;
  }
  return false;
}

Duration longest_grace_period(const OrchestratorPass& pass, const Task& task) {
  const Task* predecessor = pass.snapshot.find(task.predecessor);
  return std::max(grace_period_of(pass.snapshot, task),
                  predecessor != nullptr ? grace_period_of(pass.snapshot, *predecessor) : Duration{});
}

// When the update last put a new task in an old one's place, which may have made room for the next.
Timestamp last_succession(const OrchestratorPass& pass) {
  Timestamp latest;
  for (const auto& [key, slot] : pass.slots()) {
    if (slot.head != nullptr && !slot.head->predecessor.empty())
      latest = std::max(latest, slot.head->running_since.value_or(latest));
  }
  return latest;
}

// Nothing for a wait that something else ends: a dependency, the failover delay, the health check of a container that
// has started, or a pull, which the node gives up when it makes no progress.
std::optional<Timestamp> deadline_of(const OrchestratorPass& pass, const Task& task, const UpdateConfig& config,
                                     std::optional<Timestamp> room_made_at) {
  const Node* node = task.node.empty() ? nullptr : pass.snapshot.find(task.node);
  const Timestamp earliest = std::max({pass.context.awake_since, node != nullptr ? node->state_since : Timestamp{},
                                       pass.service.update_status->started_at.value_or(Timestamp{})});
  const Duration grace = longest_grace_period(pass, task);
  if (task.reason == TaskReason::waiting_for_dependency) return std::nullopt;
  if (finds_no_place(task)) {
    if (task.reason == TaskReason::failover_delay || !room_made_at) return std::nullopt;
    return std::max({earliest, task.reason_since, *room_made_at}) + grace + placement_timeout;
  }
  const bool is_at_work = node != nullptr && node->status.state == NodeState::ready &&
                          (task.status.state == TaskState::preparing || task.status.state == TaskState::starting);
  if (!is_live(task) || (is_at_work && !has_node_error(task))) return std::nullopt;
  // Each new error from the node renews the status's timestamp.
  const bool is_failing = task.status.state < TaskState::ready && has_node_error(task);
  const Timestamp since = is_failing ? std::max(task.meta.created_at, task.start_after) : task.status.timestamp;
  return std::max(earliest, since) + bounded(grace + config.monitor) + preparation_timeout;
}

}  // namespace

std::vector<const Slot*> awaited_slots(const OrchestratorPass& pass) {
  // A service may have more replicas than fit. That does not keep those that do fit from being updated.
  const bool has_placed_slot = std::ranges::any_of(pass.slots(), [](const auto& entry) {
    return entry.second.predecessor != nullptr || (entry.second.head != nullptr && is_assigned(*entry.second.head));
  });
  std::vector<const Slot*> awaited;
  for (const auto& [key, slot] : pass.slots()) {
    if (!is_on_its_way(slot) || pass.is_out_of_reach(key)) continue;
    if (!has_placed_slot || !slot.head->slot_was_unplaced || !finds_no_place(*slot.head)) awaited.push_back(&slot);
  }
  return awaited;
}

void mark_overdue_tasks(OrchestratorPass& pass, const std::vector<const Slot*>& awaited, const UpdateConfig& config) {
  // While a new task is beside its predecessor, both take room, so another new task may have to wait for its turn.
  const bool is_making_room = std::ranges::any_of(
      awaited, [](const Slot* slot) { return occupies_node(*slot->head) && !slot->head->predecessor.empty(); });
  const auto room_made_at = is_making_room ? std::nullopt : std::optional{last_succession(pass)};
  UpdateTally tally = pass.service.update_tally;
  for (const Slot* slot : awaited) {
    if (pass.decision.is_full()) break;
    const auto deadline = deadline_of(pass, *slot->head, config, room_made_at);
    if (!deadline) continue;
    if (pass.context.now < *deadline) {
      pass.decision.revisit_at(*deadline);
      continue;
    }
    Task overdue = *slot->head;
    overdue.is_overdue = true;
    ++tally.failures;
    tally.last_failure = overdue.id;
    pass.decision.batch.put(std::move(overdue));
  }
  if (tally == pass.service.update_tally) return;
  Service service = pass.service;
  service.update_tally = tally;
  pass.decision.batch.put(std::move(service));
}

std::string describe_overdue(const Snapshot& snapshot, const Task& task) {
  const std::string& error = shown_error(snapshot, task);
  if (!is_assigned(task)) return "it could not be placed in time: " + error;
  return fmt::format("it was {} for too long: {}", task.status.state,
                     error.empty() ? "run `shoal doctor` to check its node" : error);
}

}  // namespace shoal::plan
