// The scheduler decides which node runs each task. It never moves a task that has a node.
//
// A task whose slot has data goes to the node with that data, or waits for it (data_locator.hpp, failover.hpp). The
// others are spread over the nodes that pass the filters (filters.hpp): first evenly over the values of each spread
// preference, then to the best-ranked node within that group (node_chooser.hpp). That ranking prefers the nodes of
// the volumes that a task reads (volume_preference.hpp). No task creates a volume that another slot waits for
// (awaited_volumes.hpp).
#pragma once

#include "plan/decision.hpp"

namespace shoal::plan {

// Moves pending tasks on to `assigned`, or records why no node can take them. Each task template costs one pass over
// the nodes, and each further task of it very little.
Decision schedule(const Snapshot& snapshot, const std::set<TaskId>& tasks, const Context& context);

// Whether the pending tasks of this task's template can all go to the same nodes: none has a node, or data or a
// predecessor on one.
bool is_interchangeable(const Snapshot& snapshot, const Task& task);

}  // namespace shoal::plan
