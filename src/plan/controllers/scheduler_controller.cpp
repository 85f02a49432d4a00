// The scheduling queue. Tasks that found no node are tried again only after a change that may have made room, so
// a large backlog does not slow down the placement of new tasks.
#include "plan/controllers/controllers.hpp"
#include "plan/controllers/predicates.hpp"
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
         diff.of<VolumeAffinity>().empty() && std::ranges::none_of(diff.of<Node>(), affects_placement);
}

class SchedulerController final : public Controller {
 public:
  std::string_view name() const override { return "scheduler"; }

  void notice(const Snapshot& snapshot, const Notification& notification) override {
    for (const auto& change : notification.diff.of<Task>()) {
      const bool is_pending = is_live_in_state(change, TaskState::pending);
      set_membership(pending_, change.latest().id, is_pending);
      set_membership(untried_, change.latest().id, is_pending);
    }
    if (trigger_.is_dirty || !notification.wakes_waiting_work) return;
    trigger_.is_dirty = notification.is_full_review || !only_adds_work(snapshot, notification.diff);
  }

  Batch step(const Snapshot& snapshot, const Context& context) override {
    if (trigger_.fires(context.now)) {
      untried_.clear();
      return trigger_.record(schedule(snapshot, pending_, context));
    }
    if (untried_.empty()) return {};
    Decision decision = schedule(snapshot, std::exchange(untried_, {}), context);
    if (trigger_.due) decision.revisit_at(*trigger_.due);  // For the tasks that were not looked at.
    return trigger_.record(std::move(decision));
  }

  std::optional<Timestamp> next_due() const override { return trigger_.due; }

 private:
  Trigger trigger_;  // For all of `pending_`.
  std::set<TaskId> pending_;
  std::set<TaskId> untried_;  // Those of `pending_` that have changed since the scheduler last saw them.
};

}  // namespace

std::unique_ptr<Controller> make_scheduler_controller() { return std::make_unique<SchedulerController>(); }

}  // namespace shoal::plan
