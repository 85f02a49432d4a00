#include "network/linux/router/tproxy_gateway.hpp"

#include "base/log.hpp"
#include "io/net/tproxy.hpp"
#include "network/linux/router/addressing.hpp"
#include "network/relay/datagrams.hpp"

namespace shoal::network {
namespace {

constexpr std::size_t most_connections = 16384;

Ipv4 host_of(const HostPort& where) { return Ipv4::parse(where.host).value_or(Ipv4{}); }

}  // namespace

Result<std::unique_ptr<TproxyGateway>> TproxyGateway::open(const std::string& router_path, pki::Authority identity) {
  auto router = Namespace::open(router_path);
  if (!router) return propagate(router);
  const HostPort where{to_string(resolver_address), stand_in_port};
  auto tcp = router->enter([&] { return io::listen_transparently(where); });
  if (!tcp) return propagate(tcp);
  auto udp = router->enter([&] { return io::bind_transparently(where); });
  if (!udp) return propagate(udp);
  return std::make_unique<TproxyGateway>(std::move(*router), std::move(identity), std::move(*tcp), std::move(*udp));
}

TproxyGateway::TproxyGateway(Namespace router, pki::Authority identity, io::ListenerPtr tcp, io::DatagramSocketPtr udp)
    : router_(std::move(router)),
      tcp_(std::move(tcp)),
      udp_(std::move(udp)),
      tunnels_(std::move(identity), nullptr,
               [this](const TaskId& /*task*/, const FlowHeader& opening) { return connect(opening); }) {
  const auto reply_socket = [this](const HostPort& from, const HostPort& to) {
    return router_.enter([&] { return io::connect_udp_as(from, to); });
  };
  serving_.spawn(io::serve(*tcp_, std::bind_front(&TproxyGateway::carry_connection, this), most_connections));
  serving_.spawn(serve_datagrams(*udp_, std::bind_front(&TproxyGateway::carry, this, Protocol::udp), reply_socket));
}

void TproxyGateway::follow(Ptr<Topology> topology) {
  if (topology == topology_) return;
  topology_ = std::move(topology);
  tunnels_.follow(topology_);
}

Async<> TproxyGateway::carry_connection(io::StreamPtr client) { co_await carry(Protocol::tcp, *client); }

// The router lets no client of a published port in with a task's address.
Async<> TproxyGateway::carry(Protocol protocol, io::Stream& client) {
  FlowHeader opening{protocol, host_of(client.remote_address()), host_of(client.local_address()),
                     client.local_address().port};
  if (tunnels_.flow_policy().holder_of(*opening.from) == nullptr) opening.from.reset();
  const auto server = co_await tunnels_.open(opening);
  if (server) co_await io::splice(client, **server);
  if (!server) log::debug("relaying to {}: {}", opening.to, server.error().message);
}

// For a client of a published port it uses the node's address, which the router then turns into the public alias.
Async<Result<io::StreamPtr>> TproxyGateway::connect(FlowHeader opening) {
  const HostPort from{to_string(opening.from.value_or(node_address(own_number(*topology_))))};
  const HostPort to{to_string(opening.to), opening.port};
  if (opening.protocol != Protocol::tcp) {
    auto socket = router_.enter([&] { return io::connect_udp_as(from, to); });
    if (!socket) co_return propagate(socket);
    co_return as_stream(std::move(*socket), to);
  }
  std::optional<Async<Result<io::StreamPtr>>> connecting;
  const auto entered = router_.enter([&] {
    connecting.emplace(io::connect_tcp_as(from, to));
    return Result<>{};
  });
  if (!entered) co_return propagate(entered);
  auto stream = co_await *connecting;
  co_return stream;
}

}  // namespace shoal::network
