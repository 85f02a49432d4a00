// Changes in who manages the cluster: an election, a demotion's end, and a recovery.
#pragma once

#include "model/state/snapshot.hpp"
#include "model/view/topology.hpp"
#include "plan/context.hpp"

namespace shoal::plan {

ViewVersion view_version_of(const Snapshot& snapshot);

// Records that this manager leads, and no other does.
Batch take_lead(const Snapshot& snapshot, const NodeId& leader, const Context& context);

// Notes an address at which a manager has been met, unless it is known there already.
void note_observed_address(Node& manager, Ipv4 address);

// The node with nothing left of its time as a manager.
Node as_worker(Node node);

// Begins a new epoch, in which no manager but `heir` has a place, and in which every other node owes its strays.
// `heir` is left as it is, and need not have been admitted yet.
Batch begin_epoch(const Snapshot& snapshot, const NodeId& heir, const Context& context);

// Why no address may be given out at the moment, if that is so: a container that a recovery forgot may still have it.
std::optional<std::string> why_allocation_waits(const Snapshot& snapshot);

// A node is believed once after a recovery. From then on it can only give its strays up.
void take_strays(Node& node, std::vector<Ipv4> reported);

}  // namespace shoal::plan
