// Foresees what a drain does with each task that is on a node now.
#pragma once

#include "model/reports/drain_preview.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::plan {

// Sorted by slot, and empty once the node is. It leaves out tasks that were given up with a node that is down.
std::vector<DrainedTask> preview_drain(const Snapshot& snapshot, const Node& node);

}  // namespace shoal::plan
