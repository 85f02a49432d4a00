#include "network/linux/router/tproxy_gateway.hpp"

#include "base/log.hpp"
#include "io/net/tproxy.hpp"
#include "network/linux/router/addressing.hpp"
#include "network/relay/datagrams.hpp"

namespace shoal::network {
namespace {

constexpr std::size_t max_gateway_connections = 16384;

Ipv4 host_of(const HostPort& where) { return Ipv4::parse(where.host).value_or(Ipv4{}); }

}  // namespace

Result<std::unique_ptr<TproxyGateway>> TproxyGateway::open(const std::string& router_path, pki::Authority identity) {
  auto router = Namespace::open(router_path);
  if (!router) return propagate(router);
  const HostPort where{to_string(resolver_address), tproxy_port};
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
               [this](const TaskId& /*task*/, const FlowHeader& flow) { return connect(flow); }) {
  const auto reply_socket = [this](const HostPort& from, const HostPort& to) {
    return router_.enter([&] { return io::connect_udp_as(from, to); });
  };
  jobs_.spawn(io::serve(*tcp_, std::bind_front(&TproxyGateway::proxy_connection, this), max_gateway_connections));
  jobs_.spawn(serve_datagrams(*udp_, std::bind_front(&TproxyGateway::proxy, this, Protocol::udp), reply_socket));
}

void TproxyGateway::set_topology(Ptr<Topology> topology) {
  if (topology == topology_) return;
  topology_ = std::move(topology);
  tunnels_.set_topology(topology_);
}

Async<> TproxyGateway::proxy_connection(io::StreamPtr client) { co_await proxy(Protocol::tcp, *client); }

// A source that is a task's address can be trusted, because the router drops external packets that claim one.
Async<> TproxyGateway::proxy(Protocol protocol, io::Stream& client) {
  FlowHeader flow{protocol, host_of(client.remote_address()), host_of(client.local_address()),
                  client.local_address().port};
  if (tunnels_.flow_policy().endpoint_at(*flow.from) == nullptr) flow.from.reset();
  const auto server = co_await tunnels_.open(flow);
  if (server) co_await io::splice(client, **server);
  if (!server) log::debug("relaying to {}: {}", flow.to, server.error().message);
}

// For a client of a published port it uses the node's address, which the router then turns into the public alias.
Async<Result<io::StreamPtr>> TproxyGateway::connect(FlowHeader flow) {
  const HostPort from{to_string(flow.from.value_or(node_address(own_number(*topology_))))};
  const HostPort to{to_string(flow.to), flow.port};
  if (flow.protocol != Protocol::tcp) {
    auto socket = router_.enter([&] { return io::connect_udp_as(from, to); });
    if (!socket) co_return propagate(socket);
    co_return as_stream(std::move(*socket), to);
  }
  std::optional<Async<Result<io::StreamPtr>>> connection;
  const auto entered = router_.enter([&] {
    connection.emplace(io::connect_tcp_as(from, to));
    return Result<>{};
  });
  if (!entered) co_return propagate(entered);
  auto stream = co_await *connection;
  co_return stream;
}

}  // namespace shoal::network
