// The little of two topologies that a change to other nodes' tasks is about. Pure.
//
// The routes and rules of the two excerpts differ exactly as those of the wholes do, so the kernel can be told of the
// change without the rest of the cluster being looked at.
#pragma once

#include "model/view/topology.hpp"

namespace shoal::network {

struct TopologyDelta {
  Topology before;
  Topology after;
};

// They hold the services that are touched, and the earlier paths. Nothing if the change goes beyond remote endpoints
// and forwards.
std::optional<TopologyDelta> excerpts_of(const Topology& before, const Topology& after);

}  // namespace shoal::network
