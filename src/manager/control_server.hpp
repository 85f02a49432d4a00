// The listener on a manager's control port, 2377 by default. It hands each connection to the Manager if this node
// leads, and otherwise redirects the caller to the leader. Any manager serves the API to the holders of grants, and to
// nodes that read the cluster for their tasks.
#pragma once

#include "io/net/socket.hpp"
#include "manager/manager.hpp"

namespace shoal::manager {

class ControlServer {
 public:
  struct Sources {
    std::function<const Snapshot*()> snapshot;  // Null while the node has none.
    std::function<Manager*()> manager;          // Null while the node does not lead.
    std::function<void(Actor, io::StreamPtr)> serve_api;
  };

  ControlServer(NodeId self, io::ListenerPtr listener, Sources sources);

 private:
  void refresh_credentials(const Snapshot& snapshot);
  Async<> receive(io::StreamPtr connection);
  Async<> serve_reader(protocol::Caller caller) const;
  protocol::Message redirect_to_leader(const protocol::Caller& caller, const protocol::Message& first) const;

  NodeId self_;
  io::ListenerPtr listener_;
  Sources sources_;
  protocol::Credentials credentials_;
  std::set<std::string> hosts_;  // Those that the certificate names.
  io::Job serving_;
};

}  // namespace shoal::manager
