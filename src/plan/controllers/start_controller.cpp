#include "plan/controllers/controllers.hpp"
#include "plan/orchestrator/start.hpp"

namespace shoal::plan {
namespace {

class StartController final : public Controller {
 public:
  std::string_view name() const override { return "task starter"; }

  void notice(const Snapshot& /*snapshot*/, const Notification& notification) override {
    for (const auto& change : notification.diff.of<Task>()) {
      const Task& task = change.latest();
      const bool is_unstarted = change.after && is_live(task) && task.desired == TaskState::ready;
      set_membership(unstarted_, task.id, is_unstarted);
      if (is_unstarted) trigger_.is_dirty = true;
    }
    if (notification.wakes_waiting_work) trigger_.is_dirty = true;
  }

  Batch step(const Snapshot& snapshot, const Context& context) override {
    if (!trigger_.fires(context.now)) return {};
    return trigger_.record(start_tasks(snapshot, unstarted_, context));
  }

  std::optional<Timestamp> next_due() const override { return trigger_.due; }

 private:
  Trigger trigger_;
  std::set<TaskId> unstarted_;
};

}  // namespace

std::unique_ptr<Controller> make_start_controller() { return std::make_unique<StartController>(); }

}  // namespace shoal::plan
