#include "network/relay/proxy_listeners.hpp"

#include "io/net/socket.hpp"
#include "network/relay/datagrams.hpp"

namespace shoal::network {
namespace {

constexpr std::size_t max_connections_per_address = 16384;

Async<> serve_tcp(io::ListenerPtr listener, std::function<Async<>(io::StreamPtr)> handle) {
  co_await io::serve(*listener, handle, max_connections_per_address);
}

Async<> serve_udp(io::DatagramSocketPtr socket, std::function<Async<>(io::Stream&)> handle) {
  auto server = serve_datagrams(*socket, handle);
  co_await server;
}

}  // namespace

std::map<ListenAddress, Error> ProxyListeners::keep_open(const std::set<ListenAddress>& wanted,
                                                         const std::function<bool(const ListenAddress&)>& is_taken) {
  std::erase_if(open_, [&](const auto& entry) { return !wanted.contains(entry.first); });
  std::map<ListenAddress, Error> refused;
  for (const ListenAddress& listen_address : wanted) {
    if (open_.contains(listen_address)) continue;
    if (is_taken(listen_address)) {
      refused.emplace(listen_address,
                      Error{ErrorKind::unavailable,
                            "another program holds it on all addresses; stop that one, or publish another port"});
    } else if (auto server = open(listen_address)) {
      open_.emplace(listen_address, std::move(*server));
    } else {
      refused.emplace(listen_address, server.error());
    }
  }
  return refused;
}

Result<io::Job> ProxyListeners::open(const ListenAddress& listen_address) {
  const HostPort where{to_string(listen_address.address), listen_address.port.number};
  if (listen_address.port.protocol == Protocol::tcp) {
    auto listener = io::listen_tcp(where);
    if (!listener) return propagate(listener);
    return io::Job{serve_tcp(std::move(*listener), std::bind_front(&ProxyListeners::accept, this, listen_address))};
  }
  auto socket = io::bind_udp(where);
  if (!socket) return propagate(socket);
  return io::Job{serve_udp(std::move(*socket), std::bind_front(handler_, listen_address))};
}

Async<> ProxyListeners::accept(ListenAddress listen_address, io::StreamPtr client) {
  if (connections_.size() < max_connections_per_address)
    connections_.spawn(handle_connection(listen_address, std::move(client)));
  co_return;
}

Async<> ProxyListeners::handle_connection(ListenAddress listen_address, io::StreamPtr client) {
  co_await handler_(listen_address, *client);
}

}  // namespace shoal::network
