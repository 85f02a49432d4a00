#include "network/paths/path_discovery.hpp"

#include <algorithm>

#include "network/paths/keys.hpp"

namespace shoal::network {
namespace {

constexpr Duration usual_pace = 1s;
constexpr Duration pace_per_peer = 20ms;  // In a large cluster, this bounds the rate of probes.
constexpr Duration oldest_answer = 3s;

std::uint64_t ticks_of(Duration duration) { return static_cast<std::uint64_t>(duration.count()); }

}  // namespace

void PathDiscovery::follow(const Topology& topology, std::uint32_t widest, Instant now) {
  const Peer* self = find_in(topology.peers, topology.settings.self);
  std::map<NodeNumber, Partner> earlier = std::exchange(partners_, {});
  if (self == nullptr) return;
  self_ = self->number;
  relay_.reset();
  for (const auto& [id, peer] : topology.peers) {
    if (id == self->id || peer->is_relay_node) continue;
    if (id == topology.settings.relay) relay_ = peer->number;
    PeerConfig terms{.peer = peer,
                     .own_pin = self->is_pinned ? std::optional{self->address} : std::nullopt,
                     .data_path_port = topology.settings.data_path_port,
                     .encryption = topology.settings.encryption,
                     .can_seal = !self->wireguard_key.empty() && !peer->wireguard_key.empty(),
                     .dials_first = self_ < peer->number,
                     .widest = widest,
                     .steady_pace = std::max(usual_pace, pace_per_peer * std::ssize(topology.peers))};
    const auto known = earlier.extract(peer->number);
    if (!known || known.mapped().selector.terms().peer->id != id) {
      partners_.emplace(peer->number, Partner{PeerPathSelector{std::move(terms), path_to(id, topology)},
                                              shared_secret(private_key_, peer->probe_key)});
      continue;
    }
    Partner& partner = known.mapped();
    const PeerConfig& before = partner.selector.terms();
    if (before.peer->probe_key != peer->probe_key) partner.secret = shared_secret(private_key_, peer->probe_key);
    terms.is_needed_as_relay = before.is_needed_as_relay;
    terms.relay_mtu = before.relay_mtu;
    partner.selector.set_terms(std::move(terms), now);
    partners_.emplace(peer->number, std::move(partner));
  }
  settle(now);
}

std::optional<std::uint32_t> PathDiscovery::relay_mtu_for(NodeNumber number) const {
  if (!relay_ || number == *relay_) return std::nullopt;
  const std::optional<EncryptedRoute>& leg = partners_.at(*relay_).selector.path().sealed;
  return leg ? std::optional{leg->mtu} : std::nullopt;
}

// Lets time pass for every course, and tells each what the others mean for it.
void PathDiscovery::settle(Instant now) {
  const bool is_relay_needed = std::ranges::any_of(
      partners_, [&](const auto& entry) { return entry.first != relay_ && entry.second.selector.needs_relay(now); });
  for (auto& [number, partner] : partners_) {
    PeerConfig terms = partner.selector.terms();
    terms.is_needed_as_relay = number == relay_ && is_relay_needed;
    terms.relay_mtu = relay_mtu_for(number);
    partner.selector.set_terms(std::move(terms), now);
  }
}

OutgoingPacket PathDiscovery::dispatch(const Partner& partner, PathProbe probe, const PathCandidate& to, Instant now) {
  probe.to = partner.selector.terms().peer->number;
  probe.wants_tunnel = partner.selector.needs_tunnel(now);
  return {probe.to, to, write_probe(probe, *partner.secret)};
}

std::vector<OutgoingPacket> PathDiscovery::ask(Instant now) {
  settle(now);
  const std::uint64_t view_version = ticks_of(now.time_since_epoch()) + salt_;
  std::vector<OutgoingPacket> dispatches;
  for (auto& [number, partner] : partners_) {
    for (const auto& [candidate, size] : partner.selector.questions_due(now)) {
      const PathProbe question{.from = self_,
                               .candidate = candidate,
                               .size = static_cast<std::uint16_t>(size),
                               .view_version = view_version};
      if (partner.secret) dispatches.push_back(dispatch(partner, question, candidate, now));
    }
  }
  return dispatches;
}

Duration PathDiscovery::pause(Instant now) const {
  const auto is_busy = [now](const auto& entry) { return entry.second.selector.is_busy(now); };
  return std::ranges::any_of(partners_, is_busy) ? quick_pace : usual_pace;
}

ReceiveResult PathDiscovery::hear(std::string_view datagram, Ipv4 address, std::uint16_t port, Instant now) {
  const std::optional<PathProbe> probe = read_probe(datagram);
  const auto sender = probe && probe->to == self_ ? partners_.find(probe->from) : partners_.end();
  if (sender == partners_.end() || !sender->second.secret || !is_authentic(datagram, *sender->second.secret)) return {};
  PeerPathSelector& selector = sender->second.selector;
  const Path before = selector.path();

  if (probe->is_answer) {
    const std::uint64_t age = ticks_of(now.time_since_epoch()) + salt_ - probe->view_version;
    if (age > ticks_of(oldest_answer)) return {};
    selector.hear_answer(*probe, now - Duration{age}, now);
    moved_at_ = std::max(moved_at_, selector.moved_at());
    return {.has_news = selector.path() != before};
  }

  PathCandidate source{probe->candidate.medium};
  if (source.medium == ProbeTransport::vxlan) source = {source.medium, address, selector.terms().data_path_port};
  if (source.medium == ProbeTransport::wireguard) source = {source.medium, address, port};
  const bool is_urgent = selector.hear_question(*probe, source, now);
  PathProbe answer = *probe;
  answer.is_answer = true;
  answer.from = self_;
  answer.seen_as = source.address;
  answer.is_welcome = selector.welcomes(source);
  return {dispatch(sender->second, answer, source, now), is_urgent || selector.path() != before};
}

std::map<NodeId, Path> PathDiscovery::paths() const {
  std::map<NodeId, Path> paths;
  for (const auto& [number, partner] : partners_)
    paths.emplace(partner.selector.terms().peer->id, partner.selector.path());
  return paths;
}

std::map<NodeId, PathStatistics> PathDiscovery::standings(Instant now) const {
  std::map<NodeId, PathStatistics> standings;
  for (const auto& [number, partner] : partners_)
    standings.emplace(partner.selector.terms().peer->id, partner.selector.standing(now));
  return standings;
}

bool PathDiscovery::is_in_doubt() const {
  return std::ranges::any_of(partners_, [](const auto& entry) {
    return entry.second.selector.is_in_doubt() && !entry.second.selector.terms().peer->fenced;
  });
}

}  // namespace shoal::network
