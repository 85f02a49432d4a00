#include "plan/decision.hpp"

namespace shoal::plan {
namespace {

// The service keeps its version, so that no client's update goes stale.
void share_wait_text(Batch& batch, const Task& task, const Hold& hold, const Snapshot& snapshot) {
  const Service* written = find_in(batch.writes<Service>(), task.service);
  const Service& known = written != nullptr ? *written : *snapshot.find(task.service);
  const auto member = hold.reason == TaskReason::no_node ? &WaitTexts::no_node : &WaitTexts::no_address;
  const auto& known_texts = known.wait_texts.*member;
  const auto found = known_texts.find(task.task_template);
  if (found != known_texts.end() && found->second == hold.text) return;

  Service service = known;
  auto& texts = service.wait_texts.*member;
  std::erase_if(texts, [&](const auto& entry) { return !snapshot.is_used(entry.first); });
  texts[task.task_template] = hold.text;
  batch.put(std::move(service));
}

// What the task itself says. It stays true however the cluster changes, and serves readers that lack the service.
std::string_view summary_of_wait(TaskReason reason) {
  return reason == TaskReason::no_node ? "no suitable node" : "waiting for an overlay address";
}

}  // namespace

void advance(Task& task, TaskState state, std::string message, const Context& context) {
  task.status = {context.now, state, std::move(message), "", task.status.container};
  set_reason(task, TaskReason::none, context.now);
}

void set_reason(Task& task, TaskReason reason, Timestamp now) {
  if (std::exchange(task.reason, reason) != reason) task.reason_since = reason == TaskReason::none ? Timestamp{} : now;
}

void hold_back(Batch& batch, const Task& task, const Hold& hold, const Snapshot& snapshot, const Context& context) {
  // A global service's task is tried on its own node alone, so its text is its own.
  const bool is_shared =
      hold.reason == TaskReason::no_address || (hold.reason == TaskReason::no_node && task.node.empty());
  if (is_shared) share_wait_text(batch, task, hold, snapshot);
  const std::string_view own_text = is_shared ? summary_of_wait(hold.reason) : hold.text;
  if (task.reason == hold.reason && task.status.error == own_text) return;
  Task held = task;
  set_reason(held, hold.reason, context.now);
  held.status.error = own_text;
  // Clients see neither the reason nor where the text is stored, so those alone give the task no new version.
  if (shown_error(snapshot, task) == hold.text) return batch.put(std::move(held));
  put_edited(batch, std::move(held), snapshot, context);
}

const Task* live_predecessor_of(const Snapshot& snapshot, const Task& task) {
  const Task* predecessor = task.predecessor.empty() ? nullptr : snapshot.find(task.predecessor);
  return predecessor != nullptr && is_live(*predecessor) ? predecessor : nullptr;
}

Duration grace_period_of(const Snapshot& snapshot, const Task& task) {
  return bounded(snapshot.task_template_of(task).spec.container.stop_grace_period.value_or(default_stop_grace_period));
}

std::vector<const Task*> oldest_first(const Snapshot& snapshot, const std::set<TaskId>& ids) {
  std::vector<const Task*> tasks;
  tasks.reserve(ids.size());
  for (const TaskId& id : ids) tasks.push_back(snapshot.find(id));
  std::ranges::sort(tasks, {}, [](const Task* task) { return std::tie(task->created_revision, task->slot, task->id); });
  return tasks;
}

}  // namespace shoal::plan
