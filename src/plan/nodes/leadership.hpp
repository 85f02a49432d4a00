// Changes in who manages the cluster: an election, a demotion's end, and a recovery.
#pragma once

#include "model/state/snapshot.hpp"
#include "model/view/topology.hpp"
#include "plan/context.hpp"

namespace shoal::plan {

ViewVersion view_version_of(const Snapshot& snapshot);

// Records that this manager leads, and no other does.
Batch take_lead(const Snapshot& snapshot, const NodeId& leader, const Context& context);

// Records an address at which a manager has been seen, unless its record already has it.
void note_observed_address(Node& manager, Ipv4 address);

// The node's record with all manager state cleared.
Node as_worker(Node node);

// Begins a new epoch after a recovery. All managers but `survivor` are evicted, and every other node must report the
// addresses of containers that the restored state lacks (its strays). `survivor` is left as it is, and need not have
// been admitted yet.
Batch begin_epoch(const Snapshot& snapshot, const NodeId& survivor, const Context& context);

// Names a node that has not reported `subject` since a recovery, if there is one. A node that is down is not waited
// for.
std::optional<std::string> why_report_is_awaited(const Snapshot& snapshot, std::string_view subject);

// Why no address may be given out at the moment, if that is so: a container that a recovery forgot may still have it.
std::optional<std::string> why_allocation_waits(const Snapshot& snapshot);

// Records a node's strays. Only its first report after a recovery may add addresses; later reports can only drop them.
void take_strays(Node& node, std::vector<Ipv4> reported);

}  // namespace shoal::plan
