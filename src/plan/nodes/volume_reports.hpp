// Takes in what a node says of its engine's volumes.
#pragma once

#include "plan/decision.hpp"

namespace shoal::plan {

// A slot's volume that somebody removed is forgotten, so the slot starts afresh. One that is only no longer there, as
// when the engine starts without its disk, is marked as missing, so the slot waits for it.
Batch record_volumes(const Snapshot& snapshot, const NodeId& id, const VolumeReport& report, const Context& context);

}  // namespace shoal::plan
