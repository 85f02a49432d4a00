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
constexpr std::size_t longest_line = 4096;
constexpr std::size_t most_flows = 16384;
constexpr int standing_per_partner = 4;
constexpr Duration heartbeat_interval = 1s;
constexpr Duration longest_silence = 3s;
constexpr Duration dial_limit = 3s;
constexpr Duration task_connect_timeout = 3s;
constexpr Duration opening_limit = dial_limit + task_connect_timeout + 1s;

struct Line {
  std::optional<FlowHeader> opening;
  std::string refusal;  // In an answer.

  static Fields<Line> fields() { return {field<&Line::opening>("Opening"), field<&Line::refusal>("Refusal")}; }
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

// A stream that begins with lines.
class TunnelPool::Trunk final : public io::LayeredStream {
 public:
  using LayeredStream::LayeredStream;

  Async<Result<>> send(const Line& line) { return write(encode_versioned(line, tunnel_format) + "\n"); }

  // Nothing for a heartbeat.
  Async<Result<std::optional<Line>>> next() {
    while (!unread().contains('\n')) {
      const auto data = co_await below().read();
      if (!data) co_return propagate(data);
      if (data->empty() || unread().size() > longest_line)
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

  Async<> until_silent(Instant& heard_at) {
    const io::Job heartbeats{send_heartbeats(*this)};
    while (true) {
      heard_at = io::now();
      auto listening = io::within(longest_silence, "a heartbeat", next());
      const auto line = co_await listening;
      if (!line || *line) co_return;
    }
  }
};

struct TunnelPool::Partner {
  struct Standing {
    TrunkPtr tunnel;
    io::Job watching;
  };

  Ptr<Peer> peer;
  std::map<std::uint64_t, Standing> standing;  // Its own, on a relay node. The latest comes last.
  std::uint64_t offers = 0;
  Instant heard_at;
  std::string trouble;  // Why this node cannot stand by there.
  io::JobGroup standing_by;
};

TunnelPool::TunnelPool(pki::Authority identity, io::ListenerPtr listener, Connect connect)
    : identity_(std::move(identity)), listener_(std::move(listener)), connect_(std::move(connect)) {
  if (listener_) serving_ = io::Job{io::serve(*listener_, std::bind_front(&TunnelPool::receive, this), most_flows)};
}

TunnelPool::~TunnelPool() = default;

void TunnelPool::follow(Ptr<Topology> topology) {
  flow_policy_.emplace(topology);
  std::erase_if(partners_, [&](const auto& entry) {
    const Peer* peer = find_in(topology->peers, entry.first);
    const Peer& known = *entry.second->peer;
    return peer == nullptr || peer->fenced || peer->relay_certificate != known.relay_certificate ||
           peer->address != known.address;
  });
  std::string trusted = identity_.certificate;
  for (const auto& [id, peer] : topology->peers) {
    if (id == topology->settings.self || peer->fenced || !(listener_ || peer->is_relay_node)) continue;
    if (!partners_.contains(id)) {
      if (!is_relay_certificate_of(id, peer->relay_certificate)) continue;
      Partner& partner = *(partners_[id] = std::make_unique<Partner>());
      for (int i = 0; i < standing_per_partner && !listener_; ++i) partner.standing_by.spawn(stand_by(partner));
    }
    partners_.at(id)->peer = peer;
    trusted += peer->relay_certificate;
  }
  if (std::exchange(trusted_, trusted) == trusted) return;
  tls_ = io::TlsContext::create({.certificates = identity_.certificate,
                                 .key = identity_.key,
                                 .trusted = trusted,
                                 .requires_certificate = true,
                                 .ignore_dates = true});
}

bool TunnelPool::hears(const NodeId& node) const {
  const auto partner = partners_.find(node);
  return partner != partners_.end() && io::now() < partner->second->heard_at + longest_silence;
}

Findings TunnelPool::findings() const {
  Findings findings;
  for (const auto& [id, partner] : partners_) {
    const bool is_missed = listener_ && !partner->peer->is_relay_node && !hears(id);
    if (!is_missed && partner->trouble.empty()) continue;
    findings.push_back({{},
                        "relay to " + partner->peer->hostname,
                        is_missed ? "it has not dialled this node" : partner->trouble,
                        fmt::format("check that both daemons run, and open {}/tcp on the relay node", tunnel_port)});
  }
  return findings;
}

// Opening a flow

Async<Result<io::StreamPtr>> TunnelPool::open(FlowHeader opening) {
  const auto server = flow_policy_->check(flow_policy_->topology().settings.self, opening);
  if (!server) co_return propagate(server);
  auto trying = io::within(opening_limit, "opening a relayed flow", open_with((*server)->node, opening));
  auto stream = co_await trying;
  co_return stream;
}

Async<Result<io::StreamPtr>> TunnelPool::open_with(NodeId node, FlowHeader opening) {
  const Peer* peer = find_in(flow_policy_->topology().peers, node);
  auto getting = io::within(dial_limit, "reaching the other node",
                            peer != nullptr && peer->is_relay_node ? dial(node) : take_standing(node));
  auto tunnel = co_await getting;
  if (!tunnel) co_return propagate(tunnel);
  const Line request{opening};
  const auto sent = co_await (*tunnel)->send(request);
  if (!sent) co_return propagate(sent);
  const auto answer = co_await (*tunnel)->receive();
  if (!answer) co_return propagate(answer);
  if (!answer->refusal.empty()) co_return fail(ErrorKind::unavailable, "{}", answer->refusal);
  co_return std::move(*tunnel);
}

Async<Result<TunnelPool::TrunkPtr>> TunnelPool::dial(NodeId node) {
  if (!tls_) co_return propagate(tls_);
  if (!partners_.contains(node)) co_return fail(ErrorKind::unavailable, "node {} is not ready to relay", node);
  const Peer& peer = *partners_.at(node)->peer;
  auto connecting = io::connect_pinned(*tls_, addresses_of(peer), peer.relay_certificate);
  auto stream = co_await connecting;
  if (!stream) co_return propagate(stream);
  co_return std::make_unique<Trunk>(std::move(*stream));
}

Async<Result<TunnelPool::TrunkPtr>> TunnelPool::take_standing(NodeId node) {
  while (!partners_.contains(node) || partners_.at(node)->standing.empty()) co_await has_standing_.wait();
  auto& standing = partners_.at(node)->standing;
  co_return std::move(standing.extract(std::prev(standing.end())).mapped().tunnel);
}

// Being asked for one

Async<> TunnelPool::receive(io::StreamPtr connection) {
  if (!tls_) co_return;
  auto handshake = io::within(dial_limit, "the TLS handshake", tls_->accept(std::move(connection)));
  auto secured = co_await handshake;
  if (!secured) co_return;
  auto tunnel = std::make_unique<Trunk>(std::move(secured->stream));
  auto hearing = io::within(dial_limit, "its first line", tunnel->receive());
  const auto line = co_await hearing;
  const auto caller = std::ranges::find(partners_, secured->peer_chain.front(),
                                        [](const auto& entry) { return entry.second->peer->relay_certificate; });
  if (!line || caller == partners_.end()) co_return;
  if (line->opening) {
    co_await answer(caller->first, std::move(tunnel), *line->opening);
  } else {
    keep_standing(*caller->second, std::move(tunnel));
  }
}

void TunnelPool::keep_standing(Partner& partner, TrunkPtr tunnel) {
  if (partner.standing.size() >= std::size_t{2} * standing_per_partner)
    partner.standing.erase(partner.standing.begin());
  const std::uint64_t number = partner.offers++;
  io::Job watching{tunnel->until_silent(partner.heard_at), [&partner, number] { partner.standing.erase(number); }};
  partner.standing.emplace(number, Partner::Standing{std::move(tunnel), std::move(watching)});
  has_standing_.notify_all();
}

Async<> TunnelPool::stand_by(Partner& partner) {
  io::Backoff backoff{50ms, 1s};
  while (true) {
    const auto used = co_await stand_by_once(partner.peer->id);
    if (used) {
      backoff.reset();
    } else {
      partner.trouble = used.error().message;
      co_await io::sleep_for(backoff.next());
    }
  }
}

// Succeeds once the relay node has used the connection.
Async<Result<>> TunnelPool::stand_by_once(NodeId node) {
  auto dialling = io::within(dial_limit, "dialling it", dial(node));
  auto tunnel = co_await dialling;
  if (!tunnel) co_return propagate(tunnel);
  const Line offer;
  const auto offered = co_await (*tunnel)->send(offer);
  if (!offered) co_return offered;
  partners_.at(node)->trouble.clear();
  // Each side listens for the other, since a write to a machine that has gone fails only after many minutes.
  const io::Job heartbeats{send_heartbeats(**tunnel)};
  std::optional<Line> line;
  while (!line) {
    auto listening = io::within(longest_silence, "its heartbeat", (*tunnel)->next());
    auto heard = co_await listening;
    if (!heard) co_return propagate(heard);
    line = std::move(*heard);
  }
  if (!line->opening || flows_.size() >= most_flows) co_return fail(ErrorKind::unavailable, "it opens too many flows");
  flows_.spawn(answer(std::move(node), std::move(*tunnel), *line->opening));
  co_return {};
}

Async<> TunnelPool::answer(NodeId opener, TrunkPtr tunnel, FlowHeader opening) {
  const auto server = flow_policy_->check(opener, opening);
  Result<io::StreamPtr> task = fail(ErrorKind::not_found, "{} is not on this node", opening.to);
  if (!server) task = propagate(server);
  if (server && is_local(**server, flow_policy_->topology())) {
    auto connecting = io::within(task_connect_timeout, "connecting to the task", connect_((*server)->id, opening));
    task = co_await connecting;
  }
  if (!task) log::debug("refusing a flow from node {}: {}", opener, task.error().message);
  const Line reply{.refusal = task ? "" : task.error().message};
  const auto sent = co_await tunnel->send(reply);
  if (sent && task) co_await io::splice(*tunnel, **task);
}

}  // namespace shoal::network
