// Pings other routers through the tunnel, which is the path that tasks' traffic takes. Their kernels answer.
#pragma once

#include "io/async/job.hpp"
#include "io/net/datagram.hpp"
#include "model/view/topology.hpp"

namespace shoal::network {

class RouterPinger {
 public:
  explicit RouterPinger(std::string router_path) : router_path_(std::move(router_path)) {}

  // As DataPlane::probe. With no topology or no router, nobody replies.
  Async<Probe> probe(Ptr<Topology> topology, Probe wanted, Duration timeout);
  // Closes the socket, which would keep the router's namespace alive.
  void close();

 private:
  void send(Ipv4 address);
  Async<> receive_loop();

  std::string router_path_;
  io::DatagramSocketPtr socket_;
  std::map<Ipv4, Instant> last_replies_;  // Has an entry for each address that has been probed.
  io::Job receive_job_;
};

}  // namespace shoal::network
