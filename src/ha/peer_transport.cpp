#include "ha/peer_transport.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "io/net/tls_pinned.hpp"
#include "protocol/transport.hpp"
#include "store/etcd.hpp"

namespace shoal::ha {
namespace {

constexpr Duration dial_timeout = 3s;
// etcd redials at once however often it fails, so hold a failed connection for a moment.
constexpr Duration redial_pause = 200ms;
// etcd's streams are never silent for 2 s, and it sets no deadline of its own on a local socket.
constexpr Duration raft_idle_timeout = 8s;
constexpr std::size_t max_connections = 1024;

Async<> pump(io::Stream& from, io::Stream& to, Instant& moved_at) {
  while (true) {
    auto data = co_await from.read();
    if (!data || data->empty()) co_return;
    moved_at = io::now();
    const auto written = co_await to.write(std::move(*data));
    if (!written) co_return;
  }
}

Async<> until_idle_too_long(const Instant& moved_at) {
  while (io::now() < moved_at + raft_idle_timeout) co_await io::sleep_until(moved_at + raft_idle_timeout);
}

Async<> splice_until_idle(io::Stream& one, io::Stream& other) {
  Instant moved_at = io::now();
  co_await io::race(io::race(pump(one, other, moved_at), pump(other, one, moved_at)), until_idle_too_long(moved_at));
}

}  // namespace

Result<io::ListenerPtr> listen_for_peers(const HostPort& control_address) {
  auto listener = io::listen_tcp({control_address.host, peer_port});
  if (listener) return listener;
  return fail(ErrorKind::invalid, "{}; managers need that port, so stop what holds it (`ss -ltnp` names it)",
              listener.error().message);
}

PeerTransport::PeerTransport(NodeId self, pki::Authority identity, io::ListenerPtr listener, std::string socket_dir,
                             Handler handler)
    : self_(std::move(self)),
      identity_(std::move(identity)),
      listener_(std::move(listener)),
      socket_dir_(std::move(socket_dir)),
      handler_(std::move(handler)),
      serving_(io::serve(*listener_, std::bind_front(&PeerTransport::receive, this), max_connections)) {}

void PeerTransport::set_managers(const ManagerInfos& managers) {
  std::erase_if(peers_, [&](const auto& entry) {
    const auto found = managers.find(entry.first);
    return found == managers.end() || found->second.certificate != entry.second.info.certificate;
  });
  std::string trusted = identity_.certificate;
  for (const auto& [id, info] : managers) {
    if (id == self_ || info.certificate.empty() || info.addresses.empty()) continue;
    trusted += info.certificate;
    Peer& peer = peers_[id];
    peer.info = info;
    if (peer.from_etcd) continue;
    auto listener = io::listen_local(socket_dir_ + "/" + store::socket_name(to_string(id)));
    if (!listener) {
      log::error("{}", listener.error().message);
      continue;
    }
    peer.from_etcd = std::move(*listener);
    peer.outgoing_tunnels = io::Job{
        io::serve(*peer.from_etcd, std::bind_front(&PeerTransport::tunnel_raft_out, this, id), max_connections)};
  }
  tls_ = io::TlsContext::create({.certificates = identity_.certificate,
                                 .key = identity_.key,
                                 .trusted = trusted,
                                 .requires_certificate = true,
                                 .ignore_dates = true});
}

Async<Result<protocol::Channel>> PeerTransport::dial(NodeId manager) {
  if (!tls_) co_return propagate(tls_);
  const auto peer = peers_.find(manager);
  if (peer == peers_.end()) co_return fail(ErrorKind::unavailable, "it has not taken up its role");
  std::vector<HostPort> addresses = peer->second.info.addresses;
  for (HostPort& address : addresses) address.port = peer_port;
  auto connection_attempt = io::with_timeout(dial_timeout, fmt::format("connecting to {}", addresses.front()),
                                             io::connect_pinned(*tls_, addresses, peer->second.info.certificate));
  auto stream = co_await connection_attempt;
  if (!stream) co_return propagate(stream);
  co_return protocol::Channel{std::move(*stream), protocol::max_manager_message_size};
}

Async<Result<protocol::Message>> PeerTransport::ask(NodeId manager, protocol::Message question, Duration timeout) {
  auto channel = co_await dial(std::move(manager));
  if (!channel) co_return propagate(channel);
  auto answer = co_await channel->ask(std::move(question), timeout);
  co_return answer;
}

Async<> PeerTransport::receive(io::StreamPtr connection) {
  if (!tls_) co_return;
  auto handshake =
      io::with_timeout(protocol::opening_timeout, "the TLS handshake", tls_->accept(std::move(connection)));
  auto secured = co_await handshake;
  if (!secured) co_return;
  protocol::Channel channel{std::move(secured->stream), protocol::max_manager_message_size};
  auto first = co_await channel.receive(protocol::opening_timeout);
  const auto caller = std::ranges::find(peers_, secured->peer_chain.front(),
                                        [](const auto& entry) { return entry.second.info.certificate; });
  if (!first || caller == peers_.end()) co_return;
  if (std::holds_alternative<protocol::Raft>(*first)) {
    caller->second.incoming_tunnels.spawn(tunnel_raft_in(std::move(channel).into_stream()));
  } else {
    co_await handler_(std::move(channel), std::move(*first));
  }
}

Async<> PeerTransport::tunnel_raft_out(NodeId manager, io::StreamPtr from_etcd) {
  auto channel = co_await dial(std::move(manager));
  if (!channel) {
    co_await io::sleep_for(redial_pause);
    co_return;
  }
  const protocol::Message raft = protocol::Raft{};
  const auto sent = co_await channel->send(raft);
  if (sent) co_await splice_until_idle(*from_etcd, channel->stream());
}

Async<> PeerTransport::tunnel_raft_in(io::StreamPtr from_peer) {
  const std::string path = socket_dir_ + "/" + store::socket_name(to_string(self_));
  const auto to_etcd = co_await io::connect_local(path);
  if (to_etcd) co_await splice_until_idle(*from_peer, **to_etcd);
  if (!to_etcd) co_await io::sleep_for(redial_pause);
}

}  // namespace shoal::ha
