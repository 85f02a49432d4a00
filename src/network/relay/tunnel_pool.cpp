#include "network/relay/tunnel_pool.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/versioned.hpp"
#include "io/net/layered_stream.hpp"
#include "io/net/tls_pinned.hpp"
#include "network/relay/identity.hpp"

namespace shoal::network {
namespace {

constexpr int tunnel_format = 1;
constexpr std::size_t max_line_size = 4096;
constexpr std::size_t max_flows = 16384;
constexpr int idle_tunnels_per_peer = 4;
constexpr Duration heartbeat_interval = 1s;
constexpr Duration heartbeat_timeout = 3s;
constexpr Duration dial_timeout = 3s;
constexpr Duration task_connect_timeout = 3s;
constexpr Duration open_timeout = dial_timeout + task_connect_timeout + 1s;

struct Line {
  std::optional<FlowHeader> flow;
  std::string refusal;  // In an answer.

  static Fields<Line> fields() { return {field<&Line::flow>("Opening"), field<&Line::refusal>("Refusal")}; }
};

std::vector<HostPort> addresses_of(const Peer& peer) {
  std::vector<HostPort> addresses{{to_string(peer.address), tunnel_port}};
  for (const Ipv4 other : peer.other_addresses) {
    const HostPort address{to_string(other), tunnel_port};
    if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
  }
  return addresses;
}

Async<> send_heartbeats(io::Stream& stream) {
  while (true) {
    co_await io::sleep_for(heartbeat_interval);
    const std::string empty_line = "\n";
    co_await stream.write(empty_line);
  }
}

}  // namespace

// A TLS connection that starts with lines of JSON and then carries a flow's bytes.
class TunnelPool::Tunnel final : public io::LayeredStream {
 public:
  using LayeredStream::LayeredStream;

  Async<Result<>> send(const Line& line) { return write(encode_versioned(line, tunnel_format) + "\n"); }

  // Nothing for a heartbeat.
  Async<Result<std::optional<Line>>> next() {
    while (!unread().contains('\n')) {
      const auto data = co_await below().read();
      if (!data) co_return propagate(data);
      if (data->empty() || unread().size() > max_line_size)
        co_return fail(ErrorKind::unavailable, "the other node hung up");
      unread() += *data;
    }
    const std::string text{cut(unread(), '\n').before};
    unread().erase(0, text.size() + 1);
    if (text.empty()) co_return std::nullopt;
    auto line = decode_versioned<Line>(text, tunnel_format);
    if (!line) co_return propagate(line);
    co_return std::move(*line);
  }

  Async<Result<Line>> receive() {
    auto line = co_await next();
    while (line && !*line) line = co_await next();
    if (!line) co_return propagate(line);
    co_return std::move(**line);
  }

  Async<> until_heartbeats_stop(Instant& last_heartbeat_at) {
    const io::Job heartbeats{send_heartbeats(*this)};
    while (true) {
      last_heartbeat_at = io::now();
      auto next_line = io::with_timeout(heartbeat_timeout, "a heartbeat", next());
      const auto line = co_await next_line;
      if (!line || *line) co_return;
    }
  }
};

struct TunnelPool::PeerState {
  struct IdleTunnel {
    TunnelPtr tunnel;
    io::Job watch_job;
  };

  Ptr<Peer> peer;
  std::map<std::uint64_t, IdleTunnel> idle;  // On a relay node, the tunnels that this peer offered, oldest first.
  std::uint64_t offers = 0;
  Instant last_heartbeat_at;
  std::string last_error;  // Why this node cannot offer tunnels to the peer.
  io::JobGroup offer_jobs;
};

TunnelPool::TunnelPool(pki::Authority identity, io::ListenerPtr listener, Connect connect)
    : identity_(std::move(identity)), listener_(std::move(listener)), connect_(std::move(connect)) {
  if (listener_) accept_job_ = io::Job{io::serve(*listener_, std::bind_front(&TunnelPool::accept, this), max_flows)};
}

TunnelPool::~TunnelPool() = default;

void TunnelPool::set_topology(Ptr<Topology> topology) {
  flow_policy_.emplace(topology);
  std::erase_if(peers_, [&](const auto& entry) {
    const Peer* peer = find_in(topology->peers, entry.first);
    const Peer& known = *entry.second->peer;
    return peer == nullptr || peer->fenced || peer->relay_certificate != known.relay_certificate ||
           peer->address != known.address;
  });
  std::string trusted = identity_.certificate;
  for (const auto& [id, peer] : topology->peers) {
    if (id == topology->settings.self || peer->fenced || !(listener_ || peer->is_relay_node)) continue;
    if (!peers_.contains(id)) {
      if (!is_relay_certificate_of(id, peer->relay_certificate)) continue;
      PeerState& state = *(peers_[id] = std::make_unique<PeerState>());
      for (int i = 0; i < idle_tunnels_per_peer && !listener_; ++i) state.offer_jobs.spawn(offer_tunnels(state));
    }
    peers_.at(id)->peer = peer;
    trusted += peer->relay_certificate;
  }
  if (std::exchange(trusted_, trusted) == trusted) return;
  tls_ = io::TlsContext::create({.certificates = identity_.certificate,
                                 .key = identity_.key,
                                 .trusted = trusted,
                                 .requires_certificate = true,
                                 .ignore_dates = true});
}

bool TunnelPool::has_recent_heartbeat(const NodeId& node) const {
  const auto state = peers_.find(node);
  return state != peers_.end() && io::now() < state->second->last_heartbeat_at + heartbeat_timeout;
}

Findings TunnelPool::findings() const {
  Findings findings;
  for (const auto& [id, state] : peers_) {
    const bool is_missed = listener_ && !state->peer->is_relay_node && !has_recent_heartbeat(id);
    if (!is_missed && state->last_error.empty()) continue;
    findings.push_back({{},
                        "relay to " + state->peer->hostname,
                        is_missed ? "it has not dialled this node" : state->last_error,
                        fmt::format("check that both daemons run, and open {}/tcp on the relay node", tunnel_port)});
  }
  return findings;
}

// Opening a flow

Async<Result<io::StreamPtr>> TunnelPool::open(FlowHeader flow) {
  const auto server = flow_policy_->check(flow_policy_->topology().settings.self, flow);
  if (!server) co_return propagate(server);
  auto attempt = io::with_timeout(open_timeout, "opening a relayed flow", open_to_node((*server)->node, flow));
  auto stream = co_await attempt;
  co_return stream;
}

Async<Result<io::StreamPtr>> TunnelPool::open_to_node(NodeId node, FlowHeader flow) {
  const Peer* peer = find_in(flow_policy_->topology().peers, node);
  auto acquire = io::with_timeout(dial_timeout, "reaching the other node",
                                  peer != nullptr && peer->is_relay_node ? dial(node) : take_idle(node));
  auto tunnel = co_await acquire;
  if (!tunnel) co_return propagate(tunnel);
  const Line request{flow};
  const auto sent = co_await (*tunnel)->send(request);
  if (!sent) co_return propagate(sent);
  const auto answer = co_await (*tunnel)->receive();
  if (!answer) co_return propagate(answer);
  if (!answer->refusal.empty()) co_return fail(ErrorKind::unavailable, "{}", answer->refusal);
  co_return std::move(*tunnel);
}

Async<Result<TunnelPool::TunnelPtr>> TunnelPool::dial(NodeId node) {
  if (!tls_) co_return propagate(tls_);
  if (!peers_.contains(node)) co_return fail(ErrorKind::unavailable, "node {} is not ready to relay", node);
  const Peer& peer = *peers_.at(node)->peer;
  auto connection = io::connect_pinned(*tls_, addresses_of(peer), peer.relay_certificate);
  auto stream = co_await connection;
  if (!stream) co_return propagate(stream);
  co_return std::make_unique<Tunnel>(std::move(*stream));
}

Async<Result<TunnelPool::TunnelPtr>> TunnelPool::take_idle(NodeId node) {
  while (!peers_.contains(node) || peers_.at(node)->idle.empty()) co_await has_idle_tunnel_.wait();
  auto& idle = peers_.at(node)->idle;
  co_return std::move(idle.extract(std::prev(idle.end())).mapped().tunnel);
}

// Accepting a flow

Async<> TunnelPool::accept(io::StreamPtr connection) {
  if (!tls_) co_return;
  auto handshake = io::with_timeout(dial_timeout, "the TLS handshake", tls_->accept(std::move(connection)));
  auto secured = co_await handshake;
  if (!secured) co_return;
  auto tunnel = std::make_unique<Tunnel>(std::move(secured->stream));
  auto first_line = io::with_timeout(dial_timeout, "its first line", tunnel->receive());
  const auto line = co_await first_line;
  const auto caller = std::ranges::find(peers_, secured->peer_chain.front(),
                                        [](const auto& entry) { return entry.second->peer->relay_certificate; });
  if (!line || caller == peers_.end()) co_return;
  if (line->flow) {
    co_await serve_flow(caller->first, std::move(tunnel), *line->flow);
  } else {
    add_idle(*caller->second, std::move(tunnel));
  }
}

void TunnelPool::add_idle(PeerState& state, TunnelPtr tunnel) {
  if (state.idle.size() >= std::size_t{2} * idle_tunnels_per_peer) state.idle.erase(state.idle.begin());
  const std::uint64_t number = state.offers++;
  io::Job watch_job{tunnel->until_heartbeats_stop(state.last_heartbeat_at),
                    [&state, number] { state.idle.erase(number); }};
  state.idle.emplace(number, PeerState::IdleTunnel{std::move(tunnel), std::move(watch_job)});
  has_idle_tunnel_.notify_all();
}

Async<> TunnelPool::offer_tunnels(PeerState& state) {
  io::Backoff backoff{50ms, 1s};
  while (true) {
    const auto used = co_await offer_tunnel(state.peer->id);
    if (used) {
      backoff.reset();
    } else {
      state.last_error = used.error().message;
      co_await io::sleep_for(backoff.next());
    }
  }
}

// Succeeds once the relay node has used the connection.
Async<Result<>> TunnelPool::offer_tunnel(NodeId node) {
  auto attempt = io::with_timeout(dial_timeout, "dialling it", dial(node));
  auto tunnel = co_await attempt;
  if (!tunnel) co_return propagate(tunnel);
  const Line offer;
  const auto offered = co_await (*tunnel)->send(offer);
  if (!offered) co_return offered;
  peers_.at(node)->last_error.clear();
  // Both sides expect heartbeats, because a write to a dead machine fails only after many minutes.
  const io::Job heartbeats{send_heartbeats(**tunnel)};
  std::optional<Line> line;
  while (!line) {
    auto next_line = io::with_timeout(heartbeat_timeout, "its heartbeat", (*tunnel)->next());
    auto received = co_await next_line;
    if (!received) co_return propagate(received);
    line = std::move(*received);
  }
  if (!line->flow || flows_.size() >= max_flows) co_return fail(ErrorKind::unavailable, "it opens too many flows");
  flows_.spawn(serve_flow(std::move(node), std::move(*tunnel), *line->flow));
  co_return {};
}

Async<> TunnelPool::serve_flow(NodeId source_node, TunnelPtr tunnel, FlowHeader flow) {
  const auto server = flow_policy_->check(source_node, flow);
  Result<io::StreamPtr> task = fail(ErrorKind::not_found, "{} is not on this node", flow.to);
  if (!server) task = propagate(server);
  if (server && is_local(**server, flow_policy_->topology())) {
    auto connection = io::with_timeout(task_connect_timeout, "connecting to the task", connect_((*server)->id, flow));
    task = co_await connection;
  }
  if (!task) log::debug("refusing a flow from node {}: {}", source_node, task.error().message);
  const Line reply{.refusal = task ? "" : task.error().message};
  const auto sent = co_await tunnel->send(reply);
  if (sent && task) co_await io::splice(*tunnel, **task);
}

}  // namespace shoal::network
