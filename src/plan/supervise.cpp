#include "plan/crash_loop.hpp"
#include "plan/data_locator.hpp"
#include "plan/filters.hpp"
#include "plan/orchestrate.hpp"

namespace shoal::plan {
namespace {

constexpr Duration longest_back_off = 2min;

// The restarts since the slot last got a new spec, within the policy's window.
std::uint64_t attempts_in(Roster& roster, const Slot& slot, const RestartPolicy& policy) {
  Duration window = bounded(policy.window.value_or(0s));
  std::uint64_t attempts = 0;
  for (const Task* task : slot.tasks) {
    if (task->origin == TaskOrigin::update || !roster.is_current(*task)) break;
    // Backing off must not stretch a loop until it escapes its limit.
    if (window > 0s && task->crashes > 1) window += task->start_after - task->meta.created_at - default_restart_delay;
    if (window > 0s && roster.context.now - task->meta.created_at > window) break;
    if (task->origin == TaskOrigin::restart) ++attempts;
  }
  return attempts;
}

RestartPolicy policy_of(const Roster& roster, const Task& task) {
  return roster.snapshot.blueprint_of(task).spec.restart_policy.value_or(RestartPolicy{});
}

// How many tasks in a row have crashed, up to and including this one.
std::uint32_t crashes_up_to(const Task& ended) {
  if (ended.status.state == TaskState::complete) return 0;
  return ran_steadily(ended) ? 1 : ended.crashes + 1;
}

Duration back_off(std::uint32_t crashes) {
  Duration delay = default_restart_delay;
  for (; crashes > 1 && delay < longest_back_off; --crashes) delay *= 2;
  return std::min(delay, longest_back_off);
}

void restart(Roster& roster, const Slot& slot) {
  Task ended = *slot.head;
  const RestartPolicy policy = policy_of(roster, ended);
  const bool succeeded = ended.status.state == TaskState::complete;
  ended.given_up = policy.condition == RestartCondition::none ||
                   (policy.condition == RestartCondition::on_failure && succeeded) ||
                   (policy.max_attempts > 0 && attempts_in(roster, slot, policy) >= policy.max_attempts);
  const bool has_place = !is_global(roster.service) || roster.covers(roster.snapshot.find(ended.node));
  const std::uint32_t crashes = policy.delay ? 0 : crashes_up_to(ended);
  if (!ended.given_up && has_place)
    roster.make(slot.key, TaskOrigin::restart, policy.delay.value_or(back_off(crashes)), crashes,
                failures_up_to(ended, policy));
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

bool is_replaceable_replica(const Roster& roster, const Task& task) {
  return roster.service.spec.mode.replicated && policy_of(roster, task).condition != RestartCondition::none;
}

// A replica that is serving is left for `evacuate` to move in its turn.
bool must_leave_now(Roster& roster, const Task& task) {
  const bool is_replica = is_replaceable_replica(roster, task);
  if (roster.must_leave(task)) return !is_replica || !is_running(&task) || roster.is_lost(task);
  // A node whose daemon or engine is silent keeps what it runs, but would not start this.
  const Node* node = is_assigned(task) ? roster.snapshot.find(task.node) : nullptr;
  return is_replica && node != nullptr && node->status.state == NodeState::unknown &&
         task.status.state < TaskState::starting;
}

// Whether the slot's next task has to go where this one is, and cannot while this one holds its share of the node.
bool is_in_the_way(const Roster& roster, const Slot& slot, const Task& task) {
  const Node* home = finds_no_node(*slot.head) ? home_of(roster.snapshot, *slot.head) : nullptr;
  if (home == nullptr || home->id != task.node) return false;
  const Needs needs{roster.snapshot, roster.snapshot.blueprint_of(*slot.head)};
  NodeLoad load = roster.snapshot.load_on(home->id);
  if (!needs.obstacle_on(*home, load)) return false;
  load.subtract(task);
  return !needs.obstacle_on(*home, load);
}

// For a task that a newer one is to succeed, start-first.
bool is_still_needed(Roster& roster, const Slot& slot, const Task& task) {
  if (!is_running(&task) || is_running(slot.head) || roster.is_lost(task)) return false;
  if (roster.must_leave(task))
    return !is_global(roster.service) && !finds_no_place(*slot.head) && is_being_refilled(roster, slot);
  return !is_in_the_way(roster, slot, task);
}

void supervise_task(Roster& roster, const Slot& slot, const Task& task, UpdateTally& tally) {
  if (task.job_iteration && !roster.is_current(task)) {
    roster.stop(task, TaskState::remove);
  } else if (&task != slot.head) {
    if (!is_still_needed(roster, slot, task)) roster.stop(task);
  } else if (!is_terminal(task.status.state)) {
    if (must_leave_now(roster, task)) relocate(roster, slot);
  } else if (roster.context.now < task.start_after) {
    // It was rejected while it was being prepared. Its delay still counts, or the slot would spin.
    roster.decision.revisit_at(task.start_after);
  } else {
    if (fails_update(roster.service, task)) tally = {tally.slots, tally.failures + 1, task.id};
    restart(roster, slot);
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
