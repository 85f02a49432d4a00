// Decides which retired addresses lead to live replicas. See model/objects/address_forward.hpp.
#pragma once

#include "plan/decision.hpp"

namespace shoal::plan {

// Creates the forwards for a task that is being told to stop, if it has been a backend of a `vip` service.
void leave_forwards(Batch& batch, const Service& service, const Task& task, const Snapshot& snapshot,
                    const Context& context);

// Erases the forwards whose time is up, whose service is gone, or whose address has been allocated again.
Decision end_forwards(const Snapshot& snapshot, const Context& context);

}  // namespace shoal::plan
