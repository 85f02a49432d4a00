#include "plan/planner.hpp"

#include "plan/controllers/controllers.hpp"
#include "plan/controllers/predicates.hpp"

namespace shoal::plan {
namespace {

constexpr std::size_t tasks_reviewed_per_round = 3 * max_step_size;

template <class T>
void add_all_as_created(Diff& diff, const Snapshot& snapshot) {
  for (const auto& [id, object] : snapshot.all<T>()) diff.add(Change<T>{nullptr, object});
}

bool only_rewords_waits(const Change<Service>& change) {
  return change.before && change.after && differ_only_in_wait_texts(*change.before, *change.after);
}

Diff without_reworded_waits(const Diff& diff) {
  Diff rest;
  for_each_kind([&]<class T>() {
    for (const Change<T>& change : diff.of<T>()) {
      if constexpr (std::same_as<T, Service>) {
        if (only_rewords_waits(change)) continue;
      }
      rest.add(change);
    }
  });
  return rest;
}

}  // namespace

// A controller runs only when all before it have nothing more to do in this round. The orchestrator is first, so that
// the others spend nothing on tasks that it is about to stop.
Planner::Planner() {
  controllers_.push_back(make_orchestrator_controller());
  controllers_.push_back(make_task_reaper());
  controllers_.push_back(make_ca_rotation_controller());
  controllers_.push_back(make_volume_move_controller());
  controllers_.push_back(make_allocator_controller());
  controllers_.push_back(make_scheduler_controller());
  controllers_.push_back(make_start_controller());
  controllers_.push_back(make_forward_controller());
  controllers_.push_back(make_gc_controller());
}

void Planner::review_all(const Snapshot& snapshot) {
  *this = Planner{};
  Diff objects;
  add_all_as_created<Service>(objects, snapshot);
  add_all_as_created<Network>(objects, snapshot);
  add_all_as_created<Blob>(objects, snapshot);
  notify(snapshot, {.diff = objects, .wakes_waiting_work = true, .is_full_review = true});
  unreviewed_from_ = TaskId{};
}

void Planner::notice(const Snapshot& snapshot, const Diff& diff) {
  // No decision reads a service's wait texts, and a pass over a large service is not cheap.
  std::optional<Diff> filtered;
  if (std::ranges::any_of(diff.of<Service>(), only_rewords_waits)) filtered = without_reworded_waits(diff);
  const Diff& relevant = filtered ? *filtered : diff;
  notify(snapshot, {.diff = relevant, .wakes_waiting_work = wakes_waiting_work(relevant)});
}

std::optional<Batch> Planner::next(const Snapshot& snapshot, const Context& context) {
  // Nothing is decided until all tasks are known, or younger ones could be served before older ones.
  if (unreviewed_from_) review_more_tasks(snapshot);
  if (unreviewed_from_) return std::nullopt;
  for (const auto& controller : controllers_) {
    Batch batch = controller->step(snapshot, context);
    if (batch.empty()) continue;
    last_controller_ = controller->name();
    return batch;
  }
  for (const auto& controller : controllers_) controller->begin_round();
  return std::nullopt;
}

bool Planner::has_backlog() const {
  return unreviewed_from_ ||
         std::ranges::any_of(controllers_, [](const auto& controller) { return controller->has_backlog(); });
}

std::optional<Timestamp> Planner::next_due() const {
  std::optional<Timestamp> earliest;
  for (const auto& controller : controllers_) {
    if (const auto due = controller->next_due()) earliest = std::min(*due, earliest.value_or(*due));
  }
  return earliest;
}

void Planner::notify(const Snapshot& snapshot, const Notification& notification) {
  for (const auto& controller : controllers_) controller->notice(snapshot, notification);
}

// A task that changes meanwhile is noticed as usual, and it does no harm to hear of it twice.
void Planner::review_more_tasks(const Snapshot& snapshot) {
  const Table<Task>& tasks = snapshot.all<Task>();
  Diff some;
  auto at = tasks.lower_bound(*unreviewed_from_);
  for (; at != tasks.end() && some.of<Task>().size() < tasks_reviewed_per_round; ++at)
    some.add(Change<Task>{nullptr, at->second});
  unreviewed_from_ = at != tasks.end() ? std::optional{at->first} : std::nullopt;
  notify(snapshot, {.diff = some, .wakes_waiting_work = true, .is_full_review = true});
}

}  // namespace shoal::plan
