// What `shoal doctor` says about the paths from this node. Pure.
#pragma once

#include "model/finding.hpp"
#include "network/paths/peer_path_selector.hpp"

namespace shoal::network {

// `unanswering` are the peers whose routers have just failed to answer.
Diagnosis report_paths(const Topology& topology, const std::map<NodeId, PathStatistics>& standings,
                       const std::set<NodeId>& unanswering);

}  // namespace shoal::network
