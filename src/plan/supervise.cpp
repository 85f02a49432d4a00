#include "plan/orchestrate.hpp"

namespace shoal::plan {
namespace {

// The restarts since the slot last got a new spec, within the policy's window.
std::uint64_t attempts_in(Roster& roster, const Slot& slot, const RestartPolicy& policy) {
  const Duration window = policy.window.value_or(0s);
  std::uint64_t attempts = 0;
  for (const Task* task : slot.tasks) {
    if (task->origin == TaskOrigin::update || !roster.is_current(*task)) break;
    if (window > 0s && roster.context.now - task->meta.created_at > window) break;
    if (task->origin == TaskOrigin::restart) ++attempts;
  }
  return attempts;
}

RestartPolicy policy_of(const Roster& roster, const Task& task) {
  return roster.snapshot.blueprint_of(task).spec.restart_policy.value_or(RestartPolicy{});
}

void restart(Roster& roster, const Slot& slot) {
  Task ended = *slot.head;
  const RestartPolicy policy = policy_of(roster, ended);
  const bool succeeded = ended.status.state == TaskState::complete;
  ended.given_up = policy.condition == RestartCondition::none ||
                   (policy.condition == RestartCondition::on_failure && succeeded) ||
                   (policy.max_attempts > 0 && attempts_in(roster, slot, policy) >= policy.max_attempts);
  const bool has_place = !is_global(roster.service) || roster.covers(roster.snapshot.find(ended.node));
  if (!ended.given_up && has_place)
    roster.make(slot.key, TaskOrigin::restart, policy.delay.value_or(default_restart_delay));
  roster.stop(std::move(ended));
}

// The task did nothing wrong, so the move is not delayed and costs no attempt. A global slot waits for its node.
void relocate(Roster& roster, const Slot& slot) {
  Task leaving = *slot.head;
  if (!is_global(roster.service)) {
    leaving.given_up = policy_of(roster, leaving).condition == RestartCondition::none;
    if (!leaving.given_up) roster.make(slot.key, TaskOrigin::move);
  }
  roster.stop(std::move(leaving));
}

void supervise_task(Roster& roster, const Slot& slot, const Task& task, UpdateTally& tally) {
  if (task.job_iteration && !roster.is_current(task)) {
    roster.stop(task, TaskState::remove);
  } else if (&task != slot.head) {
    const bool still_needed = is_running(&task) && !is_running(slot.head) && !roster.must_leave(task);
    if (!still_needed) roster.stop(task);
  } else if (is_terminal(task.status.state)) {
    if (fails_update(roster.service, task)) tally = {tally.slots, tally.failures + 1, task.id};
    restart(roster, slot);
  } else if (roster.must_leave(task)) {
    relocate(roster, slot);
  }
}

}  // namespace

void supervise(Roster& roster) {
  UpdateTally tally = roster.service.update_tally;
  for (const auto& [key, slot] : roster.slots()) {
    for (const Task* task : slot.tasks) {
      if (is_active(*task)) supervise_task(roster, slot, *task, tally);
    }
  }
  if (tally == roster.service.update_tally) return;
  Service service = roster.service;
  service.update_tally = tally;
  roster.decision.batch.put(std::move(service));
}

}  // namespace shoal::plan
