#include "network/held_ports.hpp"

#include "io/net/datagram.hpp"
#include "io/net/socket.hpp"
#include "network/host.hpp"

namespace shoal::network {
namespace {

constexpr std::size_t max_clients_per_port = 4096;
constexpr Duration proxy_connect_timeout = 10s;
constexpr Duration udp_idle_timeout = 90s;

// Where the clients of one port are proxied to.
struct ProxyTarget {
  HeldPorts::Destinations addresses;
  std::uint16_t port = 0;

  HostPort for_client(const HostPort& client) const {
    const bool is_loopback = client.host == "::1" || Ipv4::parse(client.host).value_or(Ipv4{}).is_loopback();
    return {to_string(is_loopback ? addresses.for_loopback : addresses.for_others), port};
  }
};

Async<> proxy_connection(io::StreamPtr client, ProxyTarget target) {
  const HostPort destination = target.for_client(client->remote_address());
  auto server = co_await io::with_timeout(proxy_connect_timeout, "connecting", io::connect_tcp(destination));
  if (server) co_await io::splice(*client, **server);
}

Async<> proxy_tcp(io::ListenerPtr listener, ProxyTarget target) {
  const auto handle = [&target](io::StreamPtr client) { return proxy_connection(std::move(client), target); };
  co_await io::serve(*listener, handle, max_clients_per_port);
}

// Opens one upstream socket for each client, so that each reply can be matched to its client.
class UdpProxy {
 public:
  UdpProxy(io::DatagramSocketPtr socket, ProxyTarget target) : socket_(std::move(socket)), target_(target) {}

  Async<> run() {
    while (true) {
      const auto datagram = co_await socket_->receive();
      if (!datagram) continue;
      Session* session = session_of(datagram->from);
      if (session == nullptr) continue;
      session->last_used = io::now();
      std::ignore = session->socket->send(datagram->data, target_.for_client(datagram->from));  // UDP may lose it.
    }
  }

 private:
  struct Session {
    io::DatagramSocketPtr socket;
    Instant last_used;
    io::Job replies;
  };

  Session* session_of(const HostPort& client) {
    if (const auto known = sessions_.find(client); known != sessions_.end()) return &known->second;
    if (sessions_.size() >= max_clients_per_port) return nullptr;
    auto socket = io::connect_udp(target_.for_client(client));
    if (!socket) return nullptr;
    Session& session = sessions_[client];
    session.socket = std::move(*socket);
    session.replies = io::Job{forward_replies(session, client), [this, client] { sessions_.erase(client); }};
    return &session;
  }

  Async<> forward_replies(Session& session, HostPort client) {
    while (io::now() < session.last_used + udp_idle_timeout) {
      const auto reply = co_await io::with_timeout(udp_idle_timeout, "a reply", session.socket->receive());
      if (!reply) continue;
      session.last_used = io::now();
      std::ignore = socket_->send(reply->data, client);
    }
  }

  io::DatagramSocketPtr socket_;
  ProxyTarget target_;
  std::map<HostPort, Session> sessions_;
};

Async<> proxy_udp(io::DatagramSocketPtr socket, ProxyTarget target) {
  UdpProxy proxy{std::move(socket), target};
  co_await proxy.run();
}

template <class Socket>
using OpenSocket = Result<Socket> (*)(const HostPort&, io::Sharing);

// A program may have the port on a loopback address of its own, as systemd-resolved has 53 on 127.0.0.53. DNAT leaves
// loopback alone, so the port can be published beside it if it is free on all other addresses.
template <class Socket>
Result<std::vector<Socket>> beside_loopback_holder(OpenSocket<Socket> open, std::uint16_t port) {
  std::vector<Socket> sockets;
  auto localhost = open({"127.0.0.1", port}, io::Sharing::exclusive);
  if (!localhost) return propagate(localhost);
  sockets.push_back(std::move(*localhost));
  for (const HostAddress& own : host_addresses()) {
    if (own.address.address.is_loopback()) continue;
    const auto tried = open({to_string(own.address.address), port}, io::Sharing::exclusive);
    if (failed_with(tried, ErrorKind::conflict)) return propagate(tried);
  }
  auto ipv6 = open({"::", port}, io::Sharing::ipv6_only);
  if (failed_with(ipv6, ErrorKind::conflict)) return propagate(ipv6);
  if (ipv6) sockets.push_back(std::move(*ipv6));
  return sockets;
}

template <class Socket>
Result<std::vector<Socket>> on_all_addresses(OpenSocket<Socket> open, std::uint16_t port) {
  auto socket = open({"::", port}, io::Sharing::exclusive);
  // The kernel may have no IPv6.
  if (!socket && !failed_with(socket, ErrorKind::conflict)) socket = open({"0.0.0.0", port}, io::Sharing::exclusive);
  if (failed_with(socket, ErrorKind::conflict)) return beside_loopback_holder(open, port);
  if (!socket) return propagate(socket);
  std::vector<Socket> sockets;
  sockets.push_back(std::move(*socket));
  return sockets;
}

template <class Socket>
Result<std::vector<io::Job>> start_proxies(OpenSocket<Socket> open, Async<> (*proxy)(Socket, ProxyTarget),
                                           const ProxyTarget& target) {
  auto sockets = on_all_addresses(open, target.port);
  if (!sockets) return propagate(sockets);
  std::vector<io::Job> jobs;
  for (Socket& socket : *sockets) jobs.emplace_back(proxy(std::move(socket), target));
  return jobs;
}

Result<std::vector<io::Job>> start_proxy(Port port, const ProxyTarget& target) {
  if (port.protocol == Protocol::tcp) return start_proxies(io::listen_tcp, proxy_tcp, target);
  return start_proxies(io::bind_udp, proxy_udp, target);
}

}  // namespace

std::map<Port, Error> HeldPorts::hold(const std::set<Port>& wanted, std::size_t capacity) {
  std::erase_if(proxies_, [&](const auto& entry) { return !wanted.contains(entry.first); });
  return open(wanted, capacity);
}

std::map<Port, Error> HeldPorts::change(const PortChanges& changes, std::size_t capacity) {
  for (const Port port : changes.removed) proxies_.erase(port);
  return open(changes.added, capacity);
}

std::map<Port, Error> HeldPorts::open(const std::set<Port>& wanted, std::size_t capacity) {
  std::map<Port, Error> refused;
  for (const Port port : wanted) {
    if (proxies_.contains(port)) continue;
    if (proxies_.size() >= capacity) {
      refused.emplace(port,
                      Error{ErrorKind::unavailable,
                            "the daemon's limit on open files has no room for it; raise LimitNOFILE or ulimit -n"});
    } else if (auto proxy = start_proxy(port, {destinations_, port.number})) {
      proxies_.emplace(port, std::move(*proxy));
    } else {
      refused.emplace(port, proxy.error());
    }
  }
  return refused;
}

}  // namespace shoal::network
