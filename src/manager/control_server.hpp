// The listener on a manager's control port, 2377 by default. It hands each connection to the Manager if this node
// leads, and otherwise redirects the caller to the leader.
#pragma once

#include "io/net/socket.hpp"
#include "manager/manager.hpp"

namespace shoal::manager {

class ControlServer {
 public:
  struct Sources {
    std::function<const Snapshot*()> snapshot;  // Null while the node has none.
    std::function<Manager*()> manager;          // Null while the node does not lead.
  };

  ControlServer(NodeId self, io::ListenerPtr listener, Sources sources);

 private:
  void refresh_credentials(const Cluster& cluster);
  Async<> receive(io::StreamPtr connection);
  protocol::Message redirect_to_leader(const protocol::Caller& caller, const protocol::Message& first) const;

  NodeId self_;
  io::ListenerPtr listener_;
  Sources sources_;
  protocol::Credentials credentials_;
  io::Job serving_;
};

}  // namespace shoal::manager
