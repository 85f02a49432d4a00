// A transparent proxy (TPROXY) inside the router, between local tasks and the tasks of relay nodes.
//
// The router has local routes for the addresses of relay nodes' tasks. Its rules balance and isolate them like any
// others, and then divert the flow to these sockets. Flows in the other direction keep the remote task's address as
// their source, so neither task can see the proxy.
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

  void set_topology(Ptr<Topology> topology);
  const TunnelPool& tunnels() const { return tunnels_; }

 private:
  Async<> proxy_connection(io::StreamPtr client);
  Async<> proxy(Protocol protocol, io::Stream& client);
  Async<Result<io::StreamPtr>> connect(FlowHeader flow);

  Namespace router_;
  Ptr<Topology> topology_;
  io::ListenerPtr tcp_;
  io::DatagramSocketPtr udp_;
  TunnelPool tunnels_;
  io::JobGroup jobs_;
};

}  // namespace shoal::network
