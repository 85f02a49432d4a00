// Which names, virtual IPs and ports lead to a service.
#pragma once

#include "model/state/snapshot.hpp"
#include "model/view/topology.hpp"

namespace shoal::plan {

// If several generations of a service claim a name, virtual IP or port, it goes to the generation that has the traffic,
// and otherwise to the newest. Stopped tasks' addresses are listed only on the networks in `joined`.
LoadBalancer load_balancer_of(const Snapshot& snapshot, const Service& service, const std::set<NetworkId>& joined);

}  // namespace shoal::plan
