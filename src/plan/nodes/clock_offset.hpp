// Records how far the leader's wall clock is from the cluster time; see model/objects/cluster_clock.hpp.
#pragma once

#include "model/state/snapshot.hpp"
#include "plan/context.hpp"

namespace shoal::plan {

// Empty unless the offset has changed by over a second. `since` is the cluster time of the previous call, so that the
// timestamps which clients may have seen already go on being shown as they were.
Batch record_clock_offset(const Snapshot& snapshot, Timestamp since, const Context& context);

}  // namespace shoal::plan
