// The subset of two topologies that a change to services or to other nodes' tasks touches. Pure.
//
// The routes and rules of the two subsets differ exactly as those of the whole topologies do, so the kernel can be
// updated without planning the rest of the cluster.
#pragma once

#include "model/view/topology.hpp"

namespace shoal::network {

struct TopologyDelta {
  Topology before;
  Topology after;
};

// Both subsets hold the affected services. Returns nothing if anything changed besides load balancers and remote
// endpoints.
std::optional<TopologyDelta> topology_delta(const Topology& before, const Topology& after);

}  // namespace shoal::network
