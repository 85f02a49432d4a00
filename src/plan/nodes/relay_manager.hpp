// What differs in a swarm whose manager is a relay node, such as a Windows one.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal::plan {

// A relay node has no etcd, and its tunnels have the port that managers would use among themselves.
[[nodiscard]] Result<> check_takes_another_manager(const Snapshot& snapshot);

// The node that passes WireGuard on between nodes that have no direct path. That is the leader, because every node is
// known to reach it. A relay node has no WireGuard, so the best of the other nodes then stands in. May be empty.
NodeId choose_hub(const Snapshot& snapshot);

// Whether this change of a node, other than a change of the leader, can lead to another choice.
bool may_change_hub(const Snapshot& snapshot, const Node& before, const Node& after);

}  // namespace shoal::plan
