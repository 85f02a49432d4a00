// Turns what the manager learns from nodes into writes. Each batch is empty if there is nothing new.
#pragma once

#include "model/state/snapshot.hpp"
#include "plan/context.hpp"

namespace shoal::plan {

// Adds a node that has just joined, giving it its number. It is `unknown` until it connects.
[[nodiscard]] Result<Batch> admit_node(const Snapshot& snapshot, Node node, const Context& context);

// A node is believed only about tasks that were assigned to it, and only when their state does not move backwards.
// Times are the manager's own, so a node's clock decides nothing.
Batch record_statuses(const Snapshot& snapshot, const NodeId& node, const std::map<TaskId, TaskStatus>& statuses,
                      const Context& context);

// Stores an edited copy of a node, keeping its version: no client's update goes stale because of it.
Batch record_node(const Snapshot& snapshot, Node node, const Context& context);

}  // namespace shoal::plan
