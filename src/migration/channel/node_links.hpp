// A manager's connections from the enrolled nodes. They come to Swarm's own port, which the manager shares with its
// engine. See manager_link.hpp for what they carry.
#pragma once

#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "io/async/worker.hpp"
#include "io/net/socket.hpp"
#include "migration/steps.hpp"

namespace shoal::migration {

class NodeLinks {
 public:
  [[nodiscard]] static Result<std::unique_ptr<NodeLinks>> open(std::uint16_t swarm_port,
                                                               protocol::Credentials credentials);
  NodeLinks(io::ListenerPtr listener, std::uint16_t swarm_port, protocol::Credentials credentials);
  ~NodeLinks();

  // Waits for the step to end. Fails as `not_found` if the node does not connect within a few seconds.
  Async<Result<Reply>> call(NodeId node, Step step, Order order);

 private:
  class Link;

  Async<> accept_nodes();
  Async<> serve_node(io::StreamPtr plain);
  Async<> keep_port_shared(std::uint16_t swarm_port);

  io::ListenerPtr listener_;
  protocol::Credentials credentials_;
  std::map<NodeId, Link*> links_;
  io::Condition connected_;
  io::Worker worker_;
  io::JobGroup jobs_;
};

}  // namespace shoal::migration
