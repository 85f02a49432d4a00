// Updates of several services that wait for each other, as when one deploy swaps their host ports.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal::plan {

// The predecessors in a cycle of successors, each of which finds a node only once the next one's predecessor has
// stopped. Empty if `successor` is in no such cycle.
std::vector<const Task*> find_deadlock(const Snapshot& snapshot, const Task& successor);

}  // namespace shoal::plan
