// Passes the clients of a held port on to the router, as docker-proxy does for a container.
#pragma once

#include "io/net/datagram.hpp"
#include "io/net/socket.hpp"
#include "model/labels/port_access.hpp"

namespace shoal::network {

struct ProxyTarget {
  Ipv4 for_loopback;
  Ipv4 for_others;
  std::uint16_t port = 0;
  PortAccess access;
};

// Its owner may change it while the proxy runs. That applies to each new connection, and to each datagram.
using SharedTarget = std::shared_ptr<const ProxyTarget>;

Async<> proxy_tcp(io::ListenerPtr listener, SharedTarget target);
Async<> proxy_udp(io::DatagramSocketPtr socket, SharedTarget target);

}  // namespace shoal::network
