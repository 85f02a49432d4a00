// What this node runs that a recovered cluster has forgotten. Pure.
#pragma once

#include "model/view/topology.hpp"

namespace shoal::agent {

// This node's endpoints in `known` that `next` lacks, if a recovery lies between the two.
Table<Endpoint> find_strays(const Topology& known, const Topology& next);

std::vector<Ipv4> addresses_of(const Table<Endpoint>& endpoints);

}  // namespace shoal::agent
