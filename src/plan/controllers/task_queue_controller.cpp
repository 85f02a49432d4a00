#include "plan/controllers/task_queue_controller.hpp"

namespace shoal::plan {
namespace {

// How many tasks a retry starts with, if they all wait alike.
constexpr std::size_t first_retry_size = 16;

// The orchestrator stops a task whose service or node is gone, but in a large cluster that may take it several rounds.
bool has_service_and_node(const Snapshot& snapshot, const Task& task) {
  return snapshot.find(task.service) != nullptr && (task.node.empty() || snapshot.find(task.node) != nullptr);
}

}  // namespace

void TaskQueueController::notice(const Snapshot& snapshot, const Notification& notification) {
  for (const auto& change : notification.diff.of<Task>()) track(snapshot, change);
  if (!retry_.is_dirty) retry_.is_dirty = may_end_waits(snapshot, notification);
}

Batch TaskQueueController::step(const Snapshot& snapshot, const Context& context) {
  if (retry_.fires(context.now)) retry_all();
  while (!turns_.empty() && !allowance_.is_spent()) {
    Batch batch = take_turns(snapshot, context);
    if (!batch.empty()) return batch;
  }
  return {};
}

void TaskQueueController::track(const Snapshot& snapshot, const Change<Task>& change) {
  const Task& task = change.latest();
  const Position position{task.created_revision, task.slot, task.id};
  if (change.after && is_live(task) && is_waiting(snapshot, task)) {
    Group& group = groups_[task.task_template];
    group.tasks.insert(position);
    group.untried.insert(position);
    if (!task.predecessor.empty()) group.successors.insert(position);
    turns_.push(task.task_template);
  } else if (const auto found = groups_.find(task.task_template); found != groups_.end()) {
    found->second.tasks.erase(position);
    found->second.untried.erase(position);
    found->second.successors.erase(position);
    if (found->second.tasks.empty()) groups_.erase(found);
  }
}

// The group that has waited longest gets the first turn.
void TaskQueueController::retry_all() {
  retry_.due.reset();
  std::map<Position, TaskTemplateId> by_age;
  for (auto& [task_template, group] : groups_) {
    group.needs_retry = true;
    by_age.emplace(*group.tasks.begin(), task_template);
  }
  for (const auto& [position, task_template] : by_age) turns_.push(task_template);
}

// Makes one decision, about the tasks of as many groups as fit into a step.
Batch TaskQueueController::take_turns(const Snapshot& snapshot, const Context& context) {
  std::set<TaskId> tasks;
  std::vector<Turn> taken;
  while (!turns_.empty() && tasks.size() < max_step_size && !allowance_.is_spent()) {
    const auto group = groups_.find(turns_.pop());
    if (group != groups_.end()) taken.push_back({group->first, take_tasks(snapshot, group->second, tasks)});
  }
  Decision decision = tasks.empty() ? Decision{} : decide(snapshot, tasks, context);
  if (!tasks.empty()) allowance_.spend(step_cost(snapshot) + (decision.batch.size() * RoundAllowance::write_cost));
  if (retry_.due) decision.revisit_at(*retry_.due);  // For the tasks that were not looked at.

  for (const auto& [task_template, last_retried] : taken) {
    Group& group = groups_.at(task_template);
    if (!last_retried.empty()) {
      const Task* written = find_in(decision.batch.writes<Task>(), last_retried);
      if (written == nullptr || is_waiting(snapshot, *written)) group.retry_from.reset();
    }
    if (group.has_work()) turns_.push(task_template);
  }
  return retry_.record(std::move(decision));
}

// Adds the group's next tasks to `tasks`. Returns the value for `Turn::last_retried`.
TaskId TaskQueueController::take_tasks(const Snapshot& snapshot, Group& group, std::set<TaskId>& tasks) {
  const Task& oldest = *snapshot.find(group.tasks.begin()->task);
  const bool is_uniform = group.successors.size() <= max_step_size && waits_like_its_siblings(snapshot, oldest);
  allowance_.spend(setup_cost(snapshot, oldest));
  std::size_t room = max_step_size - tasks.size();
  const auto take = [&](const TaskId& id) {
    --room;
    allowance_.spend(RoundAllowance::decision_cost);
    if (has_service_and_node(snapshot, *snapshot.find(id))) tasks.insert(id);
  };

  const bool begins_retry = !group.retry_from && std::exchange(group.needs_retry, false);
  if (begins_retry) group.retry_from = *group.tasks.begin();
  // Such a retry may end before it gets to the successors.
  if (begins_retry && is_uniform) group.untried.insert(group.successors.begin(), group.successors.end());
  // Half of the room is kept for changed tasks, or one retry after another could keep them out.
  std::size_t retries = room - std::min(room / 2, group.untried.size());
  if (begins_retry && is_uniform) retries = std::min(retries, first_retry_size);
  TaskId last_retried;
  if (group.retry_from) {
    auto at = group.tasks.lower_bound(*group.retry_from);
    for (; at != group.tasks.end() && retries > 0; ++at, --retries) {
      take(at->task);
      group.untried.erase(*at);
      last_retried = at->task;
    }
    group.retry_from = at != group.tasks.end() ? std::optional{*at} : std::nullopt;
  }
  while (!group.untried.empty() && room > 0) take(group.untried.extract(group.untried.begin()).value().task);
  return is_uniform ? last_retried : TaskId{};
}

}  // namespace shoal::plan
