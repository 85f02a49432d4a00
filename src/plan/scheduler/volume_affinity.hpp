// Records on which node each slot has its data.
#pragma once

#include "plan/decision.hpp"

namespace shoal::plan {

// Whether the task's node has reported that its container started.
bool has_run(const Task& task);

// Whether it is a replica that may have written data which its successor would look for.
bool leaves_data(const Snapshot& snapshot, const Task& task);

// The home that a replica gives its slot by running on its node, which must exist.
VolumeAffinity affinity_from(const Snapshot& snapshot, const Task& task, Timestamp now);

// For a task that leaves data, unless its slot's home already accounts for it.
void note_affinity(Batch& batch, const Task& task, const Snapshot& snapshot, const Context& context);

// For a node that is being removed: keeps the homes whose data only it can see, and forgets those on shared storage.
void detach_affinities(Batch& batch, const Snapshot& snapshot, const Node& node);

// Bounds what is remembered of services that are gone.
void forget_oldest_affinities(Batch& batch, const Snapshot& snapshot);

// A line for the log about each slot that has moved away from its local volumes.
std::vector<std::string> describe_moves(const Diff& diff);

}  // namespace shoal::plan
