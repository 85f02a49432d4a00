#include "plan/controllers/controllers.hpp"

namespace shoal::plan {
namespace {

class TaskReaper final : public Controller {
 public:
  std::string_view name() const override { return "task reaper"; }

  void notice(const Snapshot& snapshot, const Notification& notification) override {
    for (const auto& change : notification.diff.of<Task>()) {
      const Task& task = change.latest();
      set_membership(finished_, task.id,
                     change.after && task.desired == TaskState::remove && is_terminal(task.status.state));
      if (!change.after) maybe_unused_.insert(task.task_template);
    }
    if (!notification.is_full_review) return;
    for (const auto& [id, task_template] : snapshot.all<TaskTemplate>()) maybe_unused_.insert(id);
  }

  Batch step(const Snapshot& snapshot, const Context& /*context*/) override {
    Batch batch;
    for (const TaskId& task : std::exchange(finished_, {})) batch.erase(task);
    for (const TaskTemplateId& task_template : std::exchange(maybe_unused_, {})) {
      if (!snapshot.is_used(task_template)) batch.erase(task_template);
    }
    return batch;
  }

 private:
  std::set<TaskId> finished_;
  std::set<TaskTemplateId> maybe_unused_;
};

}  // namespace

std::unique_ptr<Controller> make_task_reaper() { return std::make_unique<TaskReaper>(); }

}  // namespace shoal::plan
