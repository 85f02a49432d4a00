// Decides which retired addresses lead to live replicas. See model/objects/address_forward.hpp.
#pragma once

#include "plan/decision.hpp"

namespace shoal::plan {

// Creates the forwards for a task that is being told to stop, if it has been a backend of a `vip` service.
void leave_forwards(Batch& batch, const Service& service, const Task& task, const Snapshot& snapshot,
                    const Context& context);

// When the forward's time is up. Nothing if it is to be erased now: its time is up already, its service is gone, or its
// address has been allocated again.
std::optional<Timestamp> end_of_forward(const AddressForward& forward, const Snapshot& snapshot, Timestamp now);
bool is_reallocated(const AddressForward& forward, const Snapshot& snapshot);
// The addresses that the changes may have given a new holder, or taken from a task.
std::vector<Ipv4> addresses_changing_hands(const Diff& diff);

}  // namespace shoal::plan
