// Decides which retired addresses lead to live replicas. See model/objects/address_forward.hpp.
#pragma once

#include "plan/decision.hpp"

namespace shoal::plan {

// For a task that is being told to stop. Only one that has been a backend of a `vip` service leaves any.
void leave_forwards(Batch& batch, const Service& service, const Task& task, const Snapshot& snapshot,
                    const Context& context);

// Ends those whose time is up, whose service is gone, or whose address has been given to another.
Decision end_forwards(const Snapshot& snapshot, const Context& context);

}  // namespace shoal::plan
