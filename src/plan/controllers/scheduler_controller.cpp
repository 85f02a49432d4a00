// The scheduling queue. Tasks that found no node are tried again only after a change that may have made room, so
// a large backlog does not slow down the placement of new tasks.
#include "plan/controllers/controllers.hpp"
#include "plan/controllers/predicates.hpp"
#include "plan/controllers/task_queue_controller.hpp"
#include "plan/scheduler/schedule.hpp"

namespace shoal::plan {
namespace {

// Whether the diff only adds services and tasks, and so makes no room for a task that found no node before.
bool only_adds_work(const Snapshot& snapshot, const Diff& diff) {
  const auto is_new = [&](const Change<Service>& change) {
    return !change.before && snapshot.generations_of(*change.after).size() == 1;
  };
  const auto may_free_room = [](const Change<Task>& change) { return change.before && frees_resources(change); };
  return std::ranges::all_of(diff.of<Service>(), is_new) && std::ranges::none_of(diff.of<Task>(), may_free_room) &&
         diff.of<VolumeAffinity>().empty() && diff.of<VolumeMove>().empty() &&
         std::ranges::none_of(diff.of<Node>(), affects_placement);
}

class SchedulerController final : public TaskQueueController {
 public:
  std::string_view name() const override { return "scheduler"; }

 private:
  bool is_waiting(const Snapshot& /*snapshot*/, const Task& task) const override {
    return task.status.state == TaskState::pending;
  }

  bool may_end_waits(const Snapshot& snapshot, const Notification& notification) const override {
    return notification.wakes_waiting_work && !notification.is_full_review &&
           !only_adds_work(snapshot, notification.diff);
  }

  bool waits_like_its_siblings(const Snapshot& snapshot, const Task& task) const override {
    return is_interchangeable(snapshot, task);
  }

  // To find a slot's data takes a look at all of the service's tasks.
  std::size_t setup_cost(const Snapshot& snapshot, const Task& task) const override {
    return snapshot.all<Node>().size() +
           (is_interchangeable(snapshot, task) ? 0 : snapshot.tasks_of(task.service).size());
  }

  Decision decide(const Snapshot& snapshot, const std::set<TaskId>& tasks, const Context& context) const override {
    return schedule(snapshot, tasks, context);
  }
};

}  // namespace

std::unique_ptr<Controller> make_scheduler_controller() { return std::make_unique<SchedulerController>(); }

}  // namespace shoal::plan
