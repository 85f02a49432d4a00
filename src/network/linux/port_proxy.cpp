#include "network/linux/port_proxy.hpp"

#include "base/text.hpp"
#include "io/async/job.hpp"

namespace shoal::network {
namespace {

constexpr std::size_t max_clients_per_port = 4096;
constexpr Duration proxy_connect_timeout = 10s;
constexpr Duration udp_idle_timeout = 90s;

HostPort destination_for(const ProxyTarget& target, const HostPort& client) {
  const bool is_loopback = client.host == "::1" || Ipv4::parse(client.host).value_or(Ipv4{}).is_loopback();
  return {to_string(is_loopback ? target.for_loopback : target.for_others), target.port};
}

bool is_admitted(const ProxyTarget& target, const HostPort& client) {
  if (target.access.clients.empty()) return true;
  const auto address = IpRange::parse(cut(client.host, '%').before);
  return address && target.access.admits(*address);
}

Async<> proxy_connection(io::StreamPtr client, SharedTarget target) {
  if (!is_admitted(*target, client->remote_address())) {
    client->abort();
    co_return;
  }
  const HostPort destination = destination_for(*target, client->remote_address());
  auto server = co_await io::with_timeout(proxy_connect_timeout, "connecting", io::connect_tcp(destination));
  if (server) co_await io::splice(*client, **server);
}

// Opens one upstream socket for each client, so that each reply can be matched to its client.
class UdpProxy {
 public:
  UdpProxy(io::DatagramSocketPtr socket, SharedTarget target)
      : socket_(std::move(socket)), target_(std::move(target)) {}

  Async<> run() {
    while (true) {
      const auto datagram = co_await socket_->receive();
      if (!datagram || !is_admitted(*target_, datagram->from)) continue;
      Session* session = session_of(datagram->from);
      if (session == nullptr) continue;
      session->last_used = io::now();
      std::ignore =
          session->socket->send(datagram->data, destination_for(*target_, datagram->from));  // UDP may lose it.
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
    auto socket = io::connect_udp(destination_for(*target_, client));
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
  SharedTarget target_;
  std::map<HostPort, Session> sessions_;
};

}  // namespace

Async<> proxy_tcp(io::ListenerPtr listener, SharedTarget target) {
  const auto handle = [&target](io::StreamPtr client) { return proxy_connection(std::move(client), target); };
  co_await io::serve(*listener, handle, max_clients_per_port);
}

Async<> proxy_udp(io::DatagramSocketPtr socket, SharedTarget target) {
  UdpProxy proxy{std::move(socket), std::move(target)};
  co_await proxy.run();
}

}  // namespace shoal::network
