#include "plan/decision.hpp"

namespace shoal::plan {

void advance(Task& task, TaskState state, std::string message, const Context& context) {
  task.status = {context.now, state, std::move(message), "", task.status.container};
  set_reason(task, TaskReason::none, context.now);
}

void set_reason(Task& task, TaskReason reason, Timestamp now) {
  if (std::exchange(task.reason, reason) != reason) task.reason_since = reason == TaskReason::none ? Timestamp{} : now;
}

void hold_back(Batch& batch, const Task& task, const Hold& hold, const Snapshot& snapshot, const Context& context) {
  if (task.reason == hold.reason && task.status.error == hold.text) return;
  Task held = task;
  set_reason(held, hold.reason, context.now);
  // Clients do not see the reason, so it alone gives the task no new version.
  if (std::exchange(held.status.error, hold.text) == hold.text) return batch.put(std::move(held));
  put_edited(batch, std::move(held), snapshot, context);
}

std::vector<const Task*> oldest_first(const Snapshot& snapshot, const std::set<TaskId>& ids) {
  std::vector<const Task*> tasks;
  tasks.reserve(ids.size());
  for (const TaskId& id : ids) tasks.push_back(snapshot.find(id));
  std::ranges::sort(tasks, {}, [](const Task* task) { return std::tie(task->created_revision, task->slot, task->id); });
  return tasks;
}

}  // namespace shoal::plan
