// The end of a CA rotation.
#pragma once

#include "model/state/snapshot.hpp"
#include "plan/context.hpp"

namespace shoal::plan {

// Hands over to the next CA once every node holds a certificate of it. The join tokens change with it.
Batch finish_rotation(const Snapshot& snapshot, const Context& context);

}  // namespace shoal::plan
