// Which names, virtual IPs and ports lead to a service.
#pragma once

#include "model/state/snapshot.hpp"
#include "model/view/topology.hpp"

namespace shoal::plan {

using ForwardedAddresses = std::map<std::pair<ServiceId, NetworkId>, std::vector<Ipv4>>;
ForwardedAddresses forwarded_addresses(const Snapshot& snapshot, const std::set<NetworkId>& networks);

// If several generations of a service claim a name, virtual IP or port, it goes to the generation that has the traffic,
// and otherwise to the newest.
LoadBalancer load_balancer_of(const Snapshot& snapshot, const Service& service, const ForwardedAddresses& forwarded);

}  // namespace shoal::plan
