#include "plan/controllers/controllers.hpp"
#include "plan/controllers/task_queue_controller.hpp"
#include "plan/orchestrator/start.hpp"
#include "plan/scheduler/exclusive_resources.hpp"

namespace shoal::plan {
namespace {

class StartController final : public TaskQueueController {
 public:
  std::string_view name() const override { return "task starter"; }

 private:
  // What a task with host ports or volumes has to wait for is known only once it has a node.
  bool is_waiting(const Snapshot& snapshot, const Task& task) const override {
    return task.desired == TaskState::ready && !task.is_standby &&
           (is_assigned(task) || !needs_exclusive_use(snapshot.task_template_of(task)));
  }

  bool may_end_waits(const Snapshot& /*snapshot*/, const Notification& notification) const override {
    return notification.wakes_waiting_work;
  }

  bool waits_like_its_siblings(const Snapshot& /*snapshot*/, const Task& /*task*/) const override { return false; }

  // The decision reads every task that is stopping.
  std::size_t step_cost(const Snapshot& snapshot) const override {
    std::size_t cost = 0;
    for (const auto& [id, node] : snapshot.all<Node>()) cost += 1 + snapshot.load_on(id).stopping.size();
    return cost;
  }

  Decision decide(const Snapshot& snapshot, const std::set<TaskId>& tasks, const Context& context) const override {
    return start_tasks(snapshot, tasks, context);
  }
};

}  // namespace

std::unique_ptr<Controller> make_start_controller() { return std::make_unique<StartController>(); }

}  // namespace shoal::plan
