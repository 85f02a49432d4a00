#include "ha/raft_tunnels.hpp"

#include "base/log.hpp"
#include "store/etcd.hpp"

namespace shoal::ha {
namespace {

// etcd redials at once however often it fails, so hold a failed connection for a moment.
constexpr Duration redial_pause = 200ms;
// A dial of a failing peer holds back the next one for this long at most.
constexpr Duration max_redial_wait = 1s;
// etcd's streams are never silent for 2 s, and it sets no deadline of its own on a local socket.
constexpr Duration raft_idle_timeout = 8s;
constexpr std::size_t max_connections = 1024;

Async<> until_idle_too_long(const Instant& moved_at) {
  while (io::now() < moved_at + raft_idle_timeout) co_await io::sleep_until(moved_at + raft_idle_timeout);
}

}  // namespace

RaftTunnels::RaftTunnels(PeerDirectory directory, io::ListenerPtr listener, std::string socket_dir,
                         std::string etcd_socket, CallHandler on_call)
    : directory_(std::move(directory)),
      listener_(std::move(listener)),
      socket_dir_(std::move(socket_dir)),
      etcd_socket_(std::move(etcd_socket)),
      on_call_(std::move(on_call)),
      serving_(io::serve(*listener_, std::bind_front(&RaftTunnels::receive, this), max_connections)) {}

void RaftTunnels::set_managers(const ManagerInfos& managers) {
  directory_.set_managers(managers);
  std::erase_if(peers_, [this](const auto& entry) {
    const auto found = directory_.peers().find(entry.first);
    return found == directory_.peers().end() || found->second.certificate != entry.second.certificate;
  });
  for (const auto& [id, info] : directory_.peers()) {
    Peer& peer = peers_[id];
    peer.certificate = info.certificate;
    if (peer.from_etcd) continue;
    auto listener = io::listen_local(socket_dir_ + "/" + store::socket_name(to_string(id)));
    if (!listener) {
      log::error("{}", listener.error().message);
      continue;
    }
    peer.from_etcd = std::move(*listener);
    peer.outgoing =
        io::Job{io::serve(*peer.from_etcd, std::bind_front(&RaftTunnels::tunnel_out, this, id), max_connections)};
  }
}

Async<> RaftTunnels::receive(io::StreamPtr connection) {
  // Calls would only pile up for a control thread that hangs.
  if (!is_open()) co_return;
  auto call = co_await directory_.accept(std::move(connection));
  if (!call) co_return;
  if (std::holds_alternative<protocol::Raft>(call->first)) {
    peers_.at(call->caller).incoming.spawn(tunnel_in(std::move(call->channel).into_stream()));
  } else {
    auto handling = on_call_(std::move(*call));
    co_await handling;
  }
}

// etcd keeps about eight connections to a peer. If all of them redialled a lost one, their handshakes with whatever now
// answers at its addresses would delay the traffic to the other peers.
Async<Result<protocol::Channel>> RaftTunnels::dial(NodeId manager) {
  std::optional<Instant>& redial_at = peers_.at(manager).redial_at;  // Erasing the peer ends this coroutine.
  if (redial_at) {
    if (io::now() < *redial_at) co_return fail(ErrorKind::unavailable, "its last dial failed");
    redial_at = io::now() + max_redial_wait;
  }
  auto channel = co_await directory_.dial(manager);
  redial_at = channel ? std::nullopt : std::optional{io::now() + redial_pause};
  co_return channel;
}

Async<> RaftTunnels::tunnel_out(NodeId manager, io::StreamPtr from_etcd) {
  Result<protocol::Channel> channel = fail(ErrorKind::unavailable, "the control thread hangs");
  if (is_open()) channel = co_await dial(std::move(manager));
  if (!channel) {
    co_await io::sleep_for(redial_pause);
    co_return;
  }
  const protocol::Message raft = protocol::Raft{};
  const auto sent = co_await channel->send(raft);
  if (sent) co_await splice_until_idle(*from_etcd, channel->stream());
}

Async<> RaftTunnels::tunnel_in(io::StreamPtr from_peer) {
  const auto to_etcd = co_await io::connect_local(etcd_socket_);
  if (to_etcd) co_await splice_until_idle(*from_peer, **to_etcd);
  if (!to_etcd) co_await io::sleep_for(redial_pause);
}

Async<> RaftTunnels::splice_until_idle(io::Stream& one, io::Stream& other) const {
  Instant moved_at = io::now();
  co_await io::race(io::race(pump(one, other, moved_at), pump(other, one, moved_at)), until_idle_too_long(moved_at));
}

Async<> RaftTunnels::pump(io::Stream& from, io::Stream& to, Instant& moved_at) const {
  while (true) {
    auto data = co_await from.read();
    if (!data || data->empty() || !is_open()) co_return;
    moved_at = io::now();
    const auto written = co_await to.write(std::move(*data));
    if (!written) co_return;
  }
}

}  // namespace shoal::ha
