// Helpers that all decisions share: stamping what they write, holding a task back, and asking to be run again.
#pragma once

#include <algorithm>
#include <utility>

#include "model/state/snapshot.hpp"
#include "plan/context.hpp"

namespace shoal::plan {

// The revision that the batch being built will have.
inline Revision next_revision(const Snapshot& snapshot) { return snapshot.revision() + 1; }

inline Meta new_meta(const Snapshot& snapshot, const Context& context) {
  return {next_revision(snapshot), context.now, context.now};
}

// Writes an object with a new version, so a client's update that quotes the old version is refused.
template <class T>
void put_edited(Batch& batch, T object, const Snapshot& snapshot, const Context& context) {
  object.meta.version = next_revision(snapshot);
  object.meta.updated_at = context.now;
  batch.put(std::move(object));
}

// Moves a task on to a later state. Whatever held it back in the earlier state no longer applies.
void advance(Task& task, TaskState state, std::string message, const Context& context);

// Why the planner holds a task back: a value for decisions, and a text for `docker service ps`.
struct Hold {
  TaskReason reason = TaskReason::none;
  std::string text;
};

// Keeps `reason_since` if the reason stays the same.
void set_reason(Task& task, TaskReason reason, Timestamp now);

// Records why a task that is not yet assigned has to wait. Writes nothing if that is on record already. A text that is
// the same for all tasks of a template goes into their service, so a new wording rewrites none of them. The task then
// has only a fixed summary, and `shown_error` gives the whole text.
void hold_back(Batch& batch, const Task& task, const Hold& hold, const Snapshot& snapshot, const Context& context);

// Whether `status.error` has an error from the task's node, and not the text of a hold.
inline bool has_node_error(const Task& task) {
  return is_assigned(task) && !task.blocked && !task.status.error.empty();
}

// The order in which waiting tasks are served.
std::vector<const Task*> oldest_first(const Snapshot& snapshot, const std::set<TaskId>& ids);

// Users may give any duration. A century is as good as for ever, and cannot overflow a time.
inline Duration bounded(Duration duration) { return std::min<Duration>(duration, std::chrono::years{100}); }

// The task that goes on serving until this one can take its place. Null once that task has been told to stop.
const Task* live_predecessor_of(const Snapshot& snapshot, const Task& task);
inline bool starts_after_predecessor(const Task& task) { return task.stops_first || task.is_displacing; }

// How long the task's container gets between the stop signal and SIGKILL.
Duration grace_period_of(const Snapshot& snapshot, const Task& task);

// About as many tasks as one decision may write. A larger change is made in several steps. A client's
// write may have to wait for two commits of this size.
inline constexpr std::size_t max_step_size = 1000;

struct Decision {
  Batch batch;
  std::optional<Timestamp> due;  // When time alone may change the decision.

  void revisit_at(Timestamp time) { due = std::min(time, due.value_or(time)); }
  // Whether further writes must be left to the next step.
  bool is_full() const { return batch.size() >= max_step_size; }
};

}  // namespace shoal::plan
