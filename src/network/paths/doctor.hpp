// What `shoal doctor` says about the paths from this node. Pure.
#pragma once

#include "model/finding.hpp"
#include "network/paths/peer_path_selector.hpp"

namespace shoal::network {

// `unreachable` lists the peers whose routers have just failed to answer pings.
Diagnosis report_paths(const Topology& topology, const std::map<NodeId, PathStatistics>& statistics,
                       const std::set<NodeId>& unreachable);

}  // namespace shoal::network
