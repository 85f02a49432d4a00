// Probes the routers that this node sends requests to, so that it stops using a dead node's tasks without waiting for
// the manager, or needing one.
#pragma once

#include "io/async/job.hpp"
#include "network/data_plane.hpp"

namespace shoal::agent {

class PeerHealthCheck {
 public:
  PeerHealthCheck(network::DataPlane& data_plane, std::function<void()> on_change);

  // The nodes whose routers do not answer, sorted.
  const std::vector<NodeId>& silent() const { return silent_; }

 private:
  Async<> run();
  void follow(Ptr<Topology> topology);

  network::DataPlane& data_plane_;
  std::function<void()> on_change_;
  Ptr<Topology> followed_;
  std::map<NodeId, int> misses_;  // Consecutive missed probes of each router in use.
  std::vector<NodeId> silent_;
  io::Job job_;
};

// The other nodes that have a backend in this topology, and can be expected to answer.
std::set<NodeId> routers_in_use(const Topology& topology);

}  // namespace shoal::agent
