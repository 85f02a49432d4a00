// The manager's part of `shoal doctor`: what the cluster's state alone shows to be wrong.
#pragma once

#include "model/finding.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::plan {

// Nodes that are not ready, services that fail, volumes that were left behind, and tasks that are stuck on their way up
// or down. Each cause is one finding, however many tasks it affects.
Findings diagnose(const Snapshot& snapshot, Timestamp now);

}  // namespace shoal::plan
