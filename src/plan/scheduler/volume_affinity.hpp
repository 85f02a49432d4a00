// Records on which node each slot has its data.
#pragma once

#include "plan/decision.hpp"

namespace shoal::plan {

// Whether the task's node has reported that its container started.
bool has_run(const Task& task);

// Whether the task is a replica that may have written data which the slot's next task will need.
bool leaves_data(const Snapshot& snapshot, const Task& task);

// The affinity that a replica gives its slot by running on its node, which must exist.
VolumeAffinity affinity_from(const Snapshot& snapshot, const Task& task, Timestamp now);

// Stores the affinity of a task for which `leaves_data` holds, unless the stored one already covers that task.
void note_affinity(Batch& batch, const Task& task, const Snapshot& snapshot, const Context& context);

// `head` is the task that is to fill its slot. If that is the one which the slot already had when it was released, as
// after a rollback, the slot goes on with its data, and the release ends unused.
void end_unused_release(Batch& batch, const Task& head, const Snapshot& snapshot);

// For a node that is being removed: keeps the affinities for data that only it has, and erases those for shared
// storage.
void detach_affinities(Batch& batch, const Snapshot& snapshot, const Node& node);

// Limits the number of affinities that are kept for services that no longer exist.
void forget_oldest_affinities(Batch& batch, const Snapshot& snapshot);

// A line for the log about each slot that has moved away from its local volumes.
std::vector<std::string> describe_moves(const Diff& diff);

}  // namespace shoal::plan
