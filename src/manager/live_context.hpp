// What the planners get in a real manager: the real clock, real randomness and real keys.
#pragma once

#include "model/state/snapshot.hpp"
#include "plan/context.hpp"

namespace shoal::manager {

// The snapshot supplies the cluster time. For one that has none yet, that is the wall time.
plan::Context live_context(const Snapshot& snapshot);

}  // namespace shoal::manager
