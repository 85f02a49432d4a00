#include "plan/allocator/ipam.hpp"
#include "plan/controllers/controllers.hpp"
#include "plan/controllers/task_queue_controller.hpp"
#include "plan/orchestrator/dependencies.hpp"

namespace shoal::plan {
namespace {

class AllocatorController final : public TaskQueueController {
 public:
  std::string_view name() const override { return "address allocator"; }

 private:
  bool is_waiting(const Snapshot& /*snapshot*/, const Task& task) const override {
    return task.status.state == TaskState::created;
  }

  bool may_end_waits(const Snapshot& snapshot, const Notification& notification) const override {
    return (notification.wakes_waiting_work && may_free_addresses(notification.diff)) ||
           may_affect_dependencies(snapshot, notification.diff);
  }

  bool waits_like_its_siblings(const Snapshot& /*snapshot*/, const Task& /*task*/) const override { return true; }

  Decision decide(const Snapshot& snapshot, const std::set<TaskId>& tasks, const Context& context) const override {
    std::set<TaskId> ready = tasks;
    const Batch holds = hold_for_dependencies(snapshot, ready, context);
    Decision decision{.batch = address_tasks(snapshot, ready, context)};
    decision.batch.merge(holds);
    return decision;
  }
};

}  // namespace

std::unique_ptr<Controller> make_allocator_controller() { return std::make_unique<AllocatorController>(); }

}  // namespace shoal::plan
