// Gives Shoal's socket to containers that mount the engine's. They would otherwise talk to an engine that is in no
// swarm.
#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"

namespace shoal::engine {

class SocketRedirect {
 public:
  // `engine_socket` joins the usual paths, /var/run/docker.sock and /run/docker.sock, and may be empty.
  SocketRedirect(const std::string& engine_socket, std::string shoal_socket);

  // Redirects nothing. It is for a host on which the usual paths already lead to Shoal.
  static SocketRedirect none(std::string shoal_socket);

  // Rewrites `Binds` and `Mounts` in a container's HostConfig. A mounted directory that holds the engine's socket
  // directly, such as /var/run, gets Shoal's socket mounted over that entry, unless its propagation is shared:
  // that mount would reach the host, and cut Shoal off from its engine. Returns whether anything changed.
  // If Shoal's socket is a named pipe, it is mounts of the engine's pipe that are rewritten.
  bool apply(Json& host_config) const;

  // Leads to `socket` instead, and does so from Shoal's usual socket too.
  SocketRedirect leading_to(std::string socket) const;

  const std::string& shoal_socket() const { return shoal_socket_; }

 private:
  bool apply_to_pipes(Json& host_config) const;

  std::vector<std::string> engine_sockets_;
  std::string shoal_socket_;
};

}  // namespace shoal::engine
