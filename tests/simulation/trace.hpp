// Puts the changes of the stored state into the log of a replay.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal::simulation {

// Logs a line for each node, service and task in the diff. `state` is the state after it.
void trace_commit(const Snapshot& state, const Diff& diff);

}  // namespace shoal::simulation
