#include "plan/planner.hpp"

#include "plan/controllers/controllers.hpp"
#include "plan/controllers/predicates.hpp"

namespace shoal::plan {
namespace {

template <class T>
void add_all_as_created(Diff& diff, const Snapshot& snapshot) {
  for (const auto& [id, object] : snapshot.all<T>()) diff.add(Change<T>{nullptr, object});
}

}  // namespace

// A controller runs only when all before it have nothing to do. The orchestrator is first, so that the others meet no
// live task whose service or node is gone.
Planner::Planner() {
  controllers_.push_back(make_orchestrator_controller());
  controllers_.push_back(make_task_reaper());
  controllers_.push_back(make_ca_rotation_controller());
  controllers_.push_back(make_allocator_controller());
  controllers_.push_back(make_scheduler_controller());
  controllers_.push_back(make_start_controller());
  controllers_.push_back(make_forward_controller());
  controllers_.push_back(make_gc_controller());
}

void Planner::review_all(const Snapshot& snapshot) {
  *this = Planner{};
  Diff everything;
  add_all_as_created<Service>(everything, snapshot);
  add_all_as_created<Network>(everything, snapshot);
  add_all_as_created<Blob>(everything, snapshot);
  add_all_as_created<Task>(everything, snapshot);
  const Notification notification{.diff = everything, .wakes_waiting_work = true, .is_full_review = true};
  for (const auto& controller : controllers_) controller->notice(snapshot, notification);
}

void Planner::notice(const Snapshot& snapshot, const Diff& diff) {
  const Notification notification{.diff = diff, .wakes_waiting_work = wakes_waiting_work(diff)};
  for (const auto& controller : controllers_) controller->notice(snapshot, notification);
}

std::optional<Batch> Planner::next(const Snapshot& snapshot, const Context& context) {
  for (const auto& controller : controllers_) {
    Batch batch = controller->step(snapshot, context);
    if (batch.empty()) continue;
    last_controller_ = controller->name();
    return batch;
  }
  return std::nullopt;
}

std::optional<Timestamp> Planner::next_due() const {
  std::optional<Timestamp> earliest;
  for (const auto& controller : controllers_) {
    if (const auto due = controller->next_due()) earliest = std::min(*due, earliest.value_or(*due));
  }
  return earliest;
}

}  // namespace shoal::plan
