#include "plan/orchestrator/crash_loop.hpp"
#include "plan/orchestrator/job_runs.hpp"
#include "plan/orchestrator/orchestrate.hpp"

namespace shoal::plan {
namespace {

constexpr Duration max_back_off = 2min;
// In a larger cluster, a round of rejections ends after this many nodes.
constexpr std::size_t max_nodes_per_round = 8;
// A start-first drain becomes stop-first after this many failed tasks, because the old task may be what they fail on.
constexpr std::uint32_t max_failures_beside_leaving_task = 3;

// The restarts since the slot last got a new spec, within the policy's window.
std::uint64_t attempts_in(OrchestratorPass& pass, const Slot& slot, const RestartPolicy& policy) {
  Duration window = bounded(policy.window.value_or(0s));
  std::uint64_t attempts = 0;
  for (const Task* task : slot.tasks) {
    if (task->origin == TaskOrigin::update || !pass.is_current(*task)) break;
    // Backing off must not stretch a loop until it escapes its limit.
    if (window > 0s && (task->crashes > 1 || task->rejection_rounds > 1))
      window += std::max(task->start_after - task->meta.created_at - default_restart_delay, Duration{});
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

bool was_rejected(const Task& task) { return task.status.state == TaskState::rejected; }

// A rejection says that one node cannot run the task. It is no crash, so the counts of those stay as they are.
void inherit_rejections(Task& next, const Task& rejected) {
  next.crashes = rejected.crashes;
  next.failures = rejected.failures;
  if (rejected.rejected_by.size() < max_nodes_per_round) next.rejected_by = rejected.rejected_by;
  next.rejection_rounds = rejected.rejection_rounds + (next.rejected_by.empty() ? 1 : 0);
  next.rejected_by.push_back(rejected.node);
}

Task next_attempt(OrchestratorPass& pass, const Slot& slot, TaskOrigin origin, const RestartPolicy& policy) {
  const Task& ended = *slot.head;
  Task next = pass.new_task(slot.key, origin, slot.predecessor);
  if (was_rejected(ended)) {
    inherit_rejections(next, ended);
  } else {
    next.crashes = policy.delay ? 0 : crashes_up_to(ended);
    next.failures = failures_up_to(ended, policy);
  }
  if (origin == TaskOrigin::move && next.failures >= max_failures_beside_leaving_task) next.stops_first = true;
  // An update or a rollback was about to replace the task anyway.
  if (is_rolling(pass.service) && !pass.is_current(ended)) return next;
  next.start_after +=
      bounded(policy.delay.value_or(back_off(was_rejected(ended) ? next.rejection_rounds : next.crashes)));
  return next;
}

void restart(OrchestratorPass& pass, const Slot& slot) {
  Task ended = *slot.head;
  const RestartPolicy policy = policy_of(pass, ended);
  const bool succeeded = ended.status.state == TaskState::complete;
  // A drain keeps trying for as long as the task that has to leave still serves, and that costs no attempts.
  const bool is_moving = slot.predecessor != nullptr && pass.must_leave(*slot.predecessor);
  ended.restarts_exhausted =
      !is_moving && (policy.condition == RestartCondition::none || is_between_runs(pass.service) ||
                     (policy.condition == RestartCondition::on_failure && succeeded) ||
                     (policy.max_attempts > 0 && attempts_in(pass, slot, policy) >= policy.max_attempts));
  const bool has_place = !is_global(pass.service) || pass.covers(pass.snapshot.find(ended.node));
  if (!ended.restarts_exhausted && has_place)
    pass.decision.batch.put(next_attempt(pass, slot, is_moving ? TaskOrigin::move : TaskOrigin::restart, policy));
  pass.stop(std::move(ended));
}

// An update has not failed because one node lacks its image. While the old task serves, the first round of rejections
// goes on without delay, and costs no attempts.
bool try_another_node(OrchestratorPass& pass, const Slot& slot) {
  const Task& ended = *slot.head;
  if (!was_rejected(ended) || slot.predecessor == nullptr || is_global(pass.service)) return false;
  const bool is_first_round = ended.rejection_rounds == 0 || !ended.rejected_by.empty();
  if (!fails_update(pass.service, ended) || !is_first_round || ended.rejected_by.size() >= max_nodes_per_round)
    return false;
  std::vector<NodeId> tried = ended.rejected_by;
  tried.push_back(ended.node);
  if (!has_node_for_successor(pass, slot, tried)) return false;
  Task next = pass.new_task(slot.key, TaskOrigin::update, slot.predecessor);
  inherit_rejections(next, ended);
  pass.decision.batch.put(std::move(next));
  pass.stop(ended);
  return true;
}

// The task did nothing wrong, so the move is not delayed and costs no attempt. A global slot waits for its node.
void relocate(OrchestratorPass& pass, const Slot& slot) {
  Task leaving = *slot.head;
  if (!is_global(pass.service)) {
    leaving.restarts_exhausted =
        slot.predecessor == nullptr && policy_of(pass, leaving).condition == RestartCondition::none;
    if (!leaving.restarts_exhausted)
      pass.decision.batch.put(pass.new_task(slot.key, TaskOrigin::move, slot.predecessor));
  }
  pass.stop(std::move(leaving));
}

// Whether another node would get a task in this one's place.
bool is_movable(const OrchestratorPass& pass, const Task& task) {
  return !is_global(pass.service) && policy_of(pass, task).condition != RestartCondition::none;
}

// A movable task that is running is left for `drain_tasks` to move in its turn.
bool must_leave_now(OrchestratorPass& pass, const Task& task) {
  if (pass.must_leave(task)) return !is_movable(pass, task) || !is_running(&task) || pass.is_lost(task);
  // A node whose daemon or engine is silent keeps what it runs, but would not start this.
  const Node* node = is_assigned(task) ? pass.snapshot.find(task.node) : nullptr;
  if (node == nullptr || node->status.state != NodeState::unknown || task.status.state >= TaskState::starting)
    return false;
  // The engine may come back without its volumes, and the scheduler has to see that before a container creates one.
  if (pass.service.spec.mode.global)
    return std::ranges::any_of(pass.snapshot.task_template_of(task).spec.container.mounts, is_named_volume);
  return pass.service.spec.mode.replicated && is_movable(pass, task);
}

// A job's task may finish while the one that was to replace it on another node is being prepared.
bool is_work_done(const OrchestratorPass& pass, const Task& task) {
  const Task* predecessor = task.predecessor.empty() ? nullptr : pass.snapshot.find(task.predecessor);
  return predecessor != nullptr && predecessor->status.state == TaskState::complete && task.desired == TaskState::ready;
}

void reconcile_task(OrchestratorPass& pass, const Slot& slot, const Task& task, UpdateTally& tally) {
  if (task.job_iteration && (!pass.is_current(task) || is_work_done(pass, task))) {
    pass.stop(task, TaskState::remove);
  } else if (&task != slot.head) {
    if (&task != slot.predecessor || must_leave_now(pass, task)) pass.stop(task);
  } else if (!is_terminal(task.status.state)) {
    if (must_leave_now(pass, task)) relocate(pass, slot);
  } else if (pass.context.now < task.start_after) {
    // It was rejected while it was being prepared. Its delay still counts, or the slot would spin.
    pass.decision.revisit_at(task.start_after);
  } else if (!try_another_node(pass, slot)) {
    if (fails_update(pass.service, task)) {
      ++tally.failures;
      tally.last_failure = task.id;
    }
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
