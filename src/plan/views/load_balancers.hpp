// Which names, virtual IPs and ports lead to a service.
#pragma once

#include "model/state/snapshot.hpp"
#include "model/view/topology.hpp"

namespace shoal::plan {

// If several generations of a service claim a name, virtual IP or port, it goes to the generation that has the traffic,
// and otherwise to the newest. Stopped tasks' addresses are listed only on the networks in `joined`.
LoadBalancer load_balancer_of(const Snapshot& snapshot, const Service& service, const std::set<NetworkId>& joined);

// Endpoint::port_overrides for the tasks of this template. An update's old tasks still listen where their spec said.
std::vector<PortConfig> port_overrides_of(const Service& service, const TaskTemplate& task_template);

}  // namespace shoal::plan
