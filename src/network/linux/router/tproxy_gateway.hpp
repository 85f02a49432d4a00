// Stands in, inside the router, for the tasks of relay nodes.
//
// Their addresses are local to the router, whose rules balance and isolate as for any task and then hand the flow to
// these sockets. A flow from such a task leaves with that task's address, so the two sides cannot tell the difference.
#pragma once

#include "io/net/datagram.hpp"
#include "network/linux/kernel/namespace.hpp"
#include "network/relay/tunnel_pool.hpp"

namespace shoal::network {

class TproxyGateway {
 public:
  [[nodiscard]] static Result<std::unique_ptr<TproxyGateway>> open(const std::string& router_path,
                                                                   pki::Authority identity);
  TproxyGateway(Namespace router, pki::Authority identity, io::ListenerPtr tcp, io::DatagramSocketPtr udp);

  void follow(Ptr<Topology> topology);
  const TunnelPool& tunnels() const { return tunnels_; }

 private:
  Async<> carry_connection(io::StreamPtr client);
  Async<> carry(Protocol protocol, io::Stream& client);
  Async<Result<io::StreamPtr>> connect(FlowHeader opening);

  Namespace router_;
  Ptr<Topology> topology_;
  io::ListenerPtr tcp_;
  io::DatagramSocketPtr udp_;
  TunnelPool tunnels_;
  io::JobGroup serving_;
};

}  // namespace shoal::network
