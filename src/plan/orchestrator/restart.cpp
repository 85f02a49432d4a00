#include "plan/orchestrator/crash_loop.hpp"
#include "plan/orchestrator/orchestrate.hpp"
#include "plan/scheduler/data_locator.hpp"
#include "plan/scheduler/filters.hpp"

namespace shoal::plan {
namespace {

constexpr Duration max_back_off = 2min;

// The restarts since the slot last got a new spec, within the policy's window.
std::uint64_t attempts_in(OrchestratorPass& pass, const Slot& slot, const RestartPolicy& policy) {
  Duration window = bounded(policy.window.value_or(0s));
  std::uint64_t attempts = 0;
  for (const Task* task : slot.tasks) {
    if (task->origin == TaskOrigin::update || !pass.is_current(*task)) break;
    // Backing off must not stretch a loop until it escapes its limit.
    if (window > 0s && task->crashes > 1) window += task->start_after - task->meta.created_at - default_restart_delay;
    if (window > 0s && pass.context.now - task->meta.created_at > window) break;
    if (task->origin == TaskOrigin::restart) ++attempts;
  }
  return attempts;
}

RestartPolicy policy_of(const OrchestratorPass& pass, const Task& task) {
  return pass.snapshot.task_template_of(task).spec.restart_policy.value_or(RestartPolicy{});
}

// How many tasks in a row have crashed, up to and including this one.
std::uint32_t crashes_up_to(const Task& ended) {
  if (ended.status.state == TaskState::complete) return 0;
  return ran_steadily(ended) ? 1 : ended.crashes + 1;
}

Duration back_off(std::uint32_t crashes) {
  Duration delay = default_restart_delay;
  for (; crashes > 1 && delay < max_back_off; --crashes) delay *= 2;
  return std::min(delay, max_back_off);
}

void restart(OrchestratorPass& pass, const Slot& slot) {
  Task ended = *slot.head;
  const RestartPolicy policy = policy_of(pass, ended);
  const bool succeeded = ended.status.state == TaskState::complete;
  ended.restarts_exhausted = policy.condition == RestartCondition::none ||
                             (policy.condition == RestartCondition::on_failure && succeeded) ||
                             (policy.max_attempts > 0 && attempts_in(pass, slot, policy) >= policy.max_attempts);
  const bool has_place = !is_global(pass.service) || pass.covers(pass.snapshot.find(ended.node));
  const std::uint32_t crashes = policy.delay ? 0 : crashes_up_to(ended);
  if (!ended.restarts_exhausted && has_place)
    pass.create_task(slot.key, TaskOrigin::restart, policy.delay.value_or(back_off(crashes)), crashes,
                     failures_up_to(ended, policy));
  pass.stop(std::move(ended));
}

// The task did nothing wrong, so the move is not delayed and costs no attempt. A global slot waits for its node.
void relocate(OrchestratorPass& pass, const Slot& slot) {
  Task leaving = *slot.head;
  if (!is_global(pass.service)) {
    leaving.restarts_exhausted = policy_of(pass, leaving).condition == RestartCondition::none;
    if (!leaving.restarts_exhausted) pass.create_task(slot.key, TaskOrigin::move);
  }
  pass.stop(std::move(leaving));
}

bool is_replaceable_replica(const OrchestratorPass& pass, const Task& task) {
  return pass.service.spec.mode.replicated && policy_of(pass, task).condition != RestartCondition::none;
}

// A replica that is serving is left for `drain_tasks` to move in its turn.
bool must_leave_now(OrchestratorPass& pass, const Task& task) {
  const bool is_replica = is_replaceable_replica(pass, task);
  if (pass.must_leave(task)) return !is_replica || !is_running(&task) || pass.is_lost(task);
  // A node whose daemon or engine is silent keeps what it runs, but would not start this.
  const Node* node = is_assigned(task) ? pass.snapshot.find(task.node) : nullptr;
  return is_replica && node != nullptr && node->status.state == NodeState::unknown &&
         task.status.state < TaskState::starting;
}

// Whether the slot's next task has to go where this one is, and cannot while this one holds its share of the node.
bool is_in_the_way(const OrchestratorPass& pass, const Slot& slot, const Task& task) {
  const Node* data_node = finds_no_node(*slot.head) ? node_with_data(pass.snapshot, *slot.head) : nullptr;
  if (data_node == nullptr || data_node->id != task.node) return false;
  const NodeFilter node_filter{pass.snapshot, pass.snapshot.task_template_of(*slot.head)};
  NodeLoad load = pass.snapshot.load_on(data_node->id);
  if (!node_filter.reason_against(*data_node, load)) return false;
  load.subtract(task);
  return !node_filter.reason_against(*data_node, load);
}

// For the old task of a start-first replacement: whether it should keep running until the new one does.
bool is_still_needed(OrchestratorPass& pass, const Slot& slot, const Task& task) {
  if (!is_running(&task) || is_running(slot.head) || pass.is_lost(task)) return false;
  if (pass.must_leave(task))
    return !is_global(pass.service) && !finds_no_place(*slot.head) && is_being_refilled(pass, slot);
  return !is_in_the_way(pass, slot, task);
}

void reconcile_task(OrchestratorPass& pass, const Slot& slot, const Task& task, UpdateTally& tally) {
  if (task.job_iteration && !pass.is_current(task)) {
    pass.stop(task, TaskState::remove);
  } else if (&task != slot.head) {
    if (!is_still_needed(pass, slot, task)) pass.stop(task);
  } else if (!is_terminal(task.status.state)) {
    if (must_leave_now(pass, task)) relocate(pass, slot);
  } else if (pass.context.now < task.start_after) {
    // It was rejected while it was being prepared. Its delay still counts, or the slot would spin.
    pass.decision.revisit_at(task.start_after);
  } else {
    if (fails_update(pass.service, task)) tally = {tally.slots, tally.failures + 1, task.id};
    restart(pass, slot);
  }
}

}  // namespace

void restart_tasks(OrchestratorPass& pass) {
  UpdateTally tally = pass.service.update_tally;
  for (const auto& [key, slot] : pass.slots()) {
    if (pass.decision.is_full()) break;
    for (const Task* task : slot.tasks) {
      if (is_active(*task)) reconcile_task(pass, slot, *task, tally);
    }
  }
  if (tally == pass.service.update_tally) return;
  Service service = pass.service;
  service.update_tally = tally;
  pass.decision.batch.put(std::move(service));
}

}  // namespace shoal::plan
