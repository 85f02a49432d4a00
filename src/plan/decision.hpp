// What the decisions share: how they stamp what they write, and how they ask to be run again.
#pragma once

#include <algorithm>

#include "model/state/snapshot.hpp"
#include "plan/context.hpp"

namespace shoal::plan {

// The revision that the batch being built will have.
inline Revision next_revision(const Snapshot& snapshot) { return snapshot.revision() + 1; }

inline Meta new_meta(const Snapshot& snapshot, const Context& context) {
  return {next_revision(snapshot), context.now, context.now};
}

// Writes an object with a new version, which makes stale what clients have read of it.
template <class T>
void put_edited(Batch& batch, T object, const Snapshot& snapshot, const Context& context) {
  object.meta.version = next_revision(snapshot);
  object.meta.updated_at = context.now;
  batch.put(std::move(object));
}

void advance(Task& task, TaskState state, std::string message, const Context& context);

// Shows why a task is not moving, unless it says so already.
void explain(Batch& batch, const Task& task, const std::string& reason, const Snapshot& snapshot,
             const Context& context);

// The order in which waiting tasks are served.
std::vector<const Task*> oldest_first(const Snapshot& snapshot, const std::set<TaskId>& ids);

// Users may give any duration. A century is as good as for ever, and cannot overflow a time.
inline Duration bounded(Duration duration) { return std::min<Duration>(duration, std::chrono::years{100}); }

struct Decision {
  Batch batch;
  std::optional<Timestamp> due;  // When time alone may change the decision.

  void revisit_at(Timestamp time) { due = std::min(time, due.value_or(time)); }
};

}  // namespace shoal::plan
