// Finds the tasks that this node still runs, but that a cluster restored from older state does not know. Pure.
#pragma once

#include "model/view/topology.hpp"

namespace shoal::agent {

// This node's endpoints in `known` that `next` lacks, if a recovery lies between the two.
Table<Endpoint> find_unknown_tasks(const Topology& known, const Topology& next);

std::vector<Ipv4> addresses_of(const Table<Endpoint>& endpoints);

}  // namespace shoal::agent
