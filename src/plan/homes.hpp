// Keeps a replica near its data: a slot that writes to a named volume goes back to the node where it last ran.
#pragma once

#include "plan/filters.hpp"
#include "plan/writes.hpp"

namespace shoal::plan {

// Whether it is a replica that has run, and so may have written to a volume that its successor would look for.
bool leaves_data(const Snapshot& snapshot, const Task& task);

// For such a task, unless its slot is known to be at home there.
void note_home(Batch& batch, const Task& task, const Snapshot& snapshot, const Context& context);

// Where the task's data is. Null if it has none, or if its constraints now rule that node out.
const Node* home_of(const Snapshot& snapshot, const Task& task);

struct HomeWait {
  std::string reason;
  std::optional<Timestamp> until;
};

// For a task whose home cannot take it. Nothing once it may go elsewhere.
std::optional<HomeWait> wait_for_home(const Snapshot& snapshot, const Task& task, const Node& home, Obstacle obstacle,
                                      const Context& context);

// Bounds what is remembered of services that are gone.
void forget_oldest_homes(Batch& batch, const Snapshot& snapshot);

}  // namespace shoal::plan
