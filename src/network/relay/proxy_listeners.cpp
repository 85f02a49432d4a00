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
  auto serving = serve_datagrams(*socket, handle);
  co_await serving;
}

}  // namespace

std::map<ListenAddress, Error> ProxyListeners::keep_open(const std::set<ListenAddress>& wanted) {
  std::erase_if(open_, [&](const auto& entry) { return !wanted.contains(entry.first); });
  std::map<ListenAddress, Error> refused;
  for (const ListenAddress& door : wanted) {
    if (open_.contains(door)) continue;
    if (auto serving = open(door)) {
      open_.emplace(door, std::move(*serving));
    } else {
      refused.emplace(door, serving.error());
    }
  }
  return refused;
}

Result<io::Job> ProxyListeners::open(const ListenAddress& door) {
  const HostPort where{to_string(door.address), door.port.number};
  if (door.port.protocol == Protocol::tcp) {
    auto listener = io::listen_tcp(where);
    if (!listener) return propagate(listener);
    return io::Job{serve_tcp(std::move(*listener), std::bind_front(&ProxyListeners::admit, this, door))};
  }
  auto socket = io::bind_udp(where);
  if (!socket) return propagate(socket);
  return io::Job{serve_udp(std::move(*socket), std::bind_front(handler_, door))};
}

Async<> ProxyListeners::admit(ListenAddress door, io::StreamPtr client) {
  if (connections_.size() < max_connections_per_address) connections_.spawn(attend(door, std::move(client)));
  co_return;
}

Async<> ProxyListeners::attend(ListenAddress door, io::StreamPtr client) { co_await handler_(door, *client); }

}  // namespace shoal::network
