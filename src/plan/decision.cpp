#include "plan/decision.hpp"

namespace shoal::plan {

void advance(Task& task, TaskState state, std::string message, const Context& context) {
  task.status = {context.now, state, std::move(message), "", task.status.container};
}

void explain(Batch& batch, const Task& task, const std::string& reason, const Snapshot& snapshot,
             const Context& context) {
  if (task.status.error == reason) return;
  Task explained = task;
  explained.status.error = reason;
  put_edited(batch, std::move(explained), snapshot, context);
}

std::vector<const Task*> oldest_first(const Snapshot& snapshot, const std::set<TaskId>& ids) {
  std::vector<const Task*> tasks;
  tasks.reserve(ids.size());
  for (const TaskId& id : ids) tasks.push_back(snapshot.find(id));
  std::ranges::sort(tasks, {}, [](const Task* task) { return std::tie(task->created_revision, task->slot, task->id); });
  return tasks;
}

}  // namespace shoal::plan
