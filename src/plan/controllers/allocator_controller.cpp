#include "plan/allocator/ipam.hpp"
#include "plan/controllers/controllers.hpp"
#include "plan/controllers/predicates.hpp"

namespace shoal::plan {
namespace {

class AllocatorController final : public Controller {
 public:
  std::string_view name() const override { return "address allocator"; }

  void notice(const Snapshot& /*snapshot*/, const Notification& notification) override {
    for (const auto& change : notification.diff.of<Task>())
      set_membership(unaddressed_, change.latest().id, is_live_in_state(change, TaskState::created));
    if (notification.wakes_waiting_work) trigger_.is_dirty = true;
  }

  Batch step(const Snapshot& snapshot, const Context& context) override {
    if (!trigger_.fires(context.now)) return {};
    return address_tasks(snapshot, unaddressed_, context);
  }

 private:
  Trigger trigger_;
  std::set<TaskId> unaddressed_;
};

}  // namespace

std::unique_ptr<Controller> make_allocator_controller() { return std::make_unique<AllocatorController>(); }

}  // namespace shoal::plan
