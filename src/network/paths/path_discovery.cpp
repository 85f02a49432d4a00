#include "network/paths/path_discovery.hpp"

#include <algorithm>

#include "network/paths/keys.hpp"

namespace shoal::network {
namespace {

constexpr Duration default_interval = 1s;
constexpr Duration interval_per_peer = 20ms;  // In a large cluster, this bounds the rate of probes.
constexpr Duration max_pong_age = 3s;

std::uint64_t ticks_of(Duration duration) { return static_cast<std::uint64_t>(duration.count()); }

}  // namespace

void PathDiscovery::set_topology(const Topology& topology, std::uint32_t max_packet_size, Instant now) {
  const Peer* self = find_in(topology.peers, topology.settings.self);
  std::map<NodeNumber, PeerState> earlier = std::exchange(peers_, {});
  if (self == nullptr) return;
  self_ = self->number;
  hub_.reset();
  for (const auto& [id, peer] : topology.peers) {
    if (id == self->id || peer->is_relay_node) continue;
    if (id == topology.settings.hub) hub_ = peer->number;
    PeerConfig config{.peer = peer,
                      .own_pinned_address = self->is_pinned ? std::optional{self->address} : std::nullopt,
                      .data_path_port = topology.settings.data_path_port,
                      .encryption = topology.settings.encryption,
                      .can_encrypt = !self->wireguard_key.empty() && !peer->wireguard_key.empty(),
                      .initiates_first = self_ < peer->number,
                      .max_packet_size = max_packet_size,
                      .steady_interval = std::max(default_interval, interval_per_peer * std::ssize(topology.peers))};
    const auto known = earlier.extract(peer->number);
    if (!known || known.mapped().selector.config().peer->id != id) {
      peers_.emplace(peer->number, PeerState{PeerPathSelector{std::move(config), path_to(id, topology)},
                                             shared_secret(private_key_, peer->probe_key)});
      continue;
    }
    PeerState& state = known.mapped();
    const PeerConfig& before = state.selector.config();
    if (before.peer->probe_key != peer->probe_key) state.secret = shared_secret(private_key_, peer->probe_key);
    config.is_needed_as_hub = before.is_needed_as_hub;
    config.hub_mtu = before.hub_mtu;
    state.selector.set_config(std::move(config), now);
    peers_.emplace(peer->number, std::move(state));
  }
  update_selectors(now);
}

std::optional<std::uint32_t> PathDiscovery::hub_mtu_for(NodeNumber number) const {
  if (!hub_ || number == *hub_) return std::nullopt;
  const std::optional<EncryptedRoute>& route = peers_.at(*hub_).selector.path().encrypted;
  return route ? std::optional{route->mtu} : std::nullopt;
}

// Runs every selector's timers, and tells each whether the hub is needed and usable.
void PathDiscovery::update_selectors(Instant now) {
  const bool is_hub_needed = std::ranges::any_of(
      peers_, [&](const auto& entry) { return entry.first != hub_ && entry.second.selector.needs_hub(now); });
  for (auto& [number, state] : peers_) {
    PeerConfig config = state.selector.config();
    config.is_needed_as_hub = number == hub_ && is_hub_needed;
    config.hub_mtu = hub_mtu_for(number);
    state.selector.set_config(std::move(config), now);
  }
}

OutgoingPacket PathDiscovery::make_packet(const PeerState& state, PathProbe probe, const PathCandidate& to,
                                          Instant now) {
  probe.to = state.selector.config().peer->number;
  probe.wants_tunnel = state.selector.needs_tunnel(now);
  return {probe.to, to, write_probe(probe, *state.secret)};
}

std::vector<OutgoingPacket> PathDiscovery::pings_due(Instant now) {
  update_selectors(now);
  const std::uint64_t timestamp = ticks_of(now.time_since_epoch()) + salt_;
  std::vector<OutgoingPacket> packets;
  for (auto& [number, state] : peers_) {
    for (const auto& [candidate, size] : state.selector.pings_due(now)) {
      const PathProbe ping{
          .from = self_, .candidate = candidate, .size = static_cast<std::uint16_t>(size), .timestamp = timestamp};
      if (state.secret) packets.push_back(make_packet(state, ping, candidate, now));
    }
  }
  return packets;
}

Duration PathDiscovery::tick_interval(Instant now) const {
  const auto is_probing_fast = [now](const auto& entry) { return entry.second.selector.is_probing_fast(now); };
  return std::ranges::any_of(peers_, is_probing_fast) ? fast_probe_interval : default_interval;
}

ReceiveResult PathDiscovery::receive(std::string_view datagram, Ipv4 address, std::uint16_t port, Instant now) {
  const std::optional<PathProbe> probe = read_probe(datagram);
  const auto sender = probe && probe->to == self_ ? peers_.find(probe->from) : peers_.end();
  if (sender == peers_.end() || !sender->second.secret || !is_authentic(datagram, *sender->second.secret)) return {};
  PeerPathSelector& selector = sender->second.selector;
  const Path before = selector.path();

  if (probe->is_pong) {
    const std::uint64_t age = ticks_of(now.time_since_epoch()) + salt_ - probe->timestamp;
    if (age > ticks_of(max_pong_age)) return {};
    selector.on_pong(*probe, now - Duration{age}, now);
    moved_at_ = std::max(moved_at_, selector.moved_at());
    return {.needs_tick = selector.path() != before};
  }

  PathCandidate source{probe->candidate.transport};
  if (source.transport == ProbeTransport::vxlan) source = {source.transport, address, selector.config().data_path_port};
  if (source.transport == ProbeTransport::wireguard) source = {source.transport, address, port};
  const bool is_urgent = selector.on_ping(*probe, source, now);
  PathProbe pong = *probe;
  pong.is_pong = true;
  pong.from = self_;
  pong.seen_as = source.address;
  pong.is_accepted = selector.accepts_traffic_from(source);
  return {make_packet(sender->second, pong, source, now), is_urgent || selector.path() != before};
}

std::map<NodeId, Path> PathDiscovery::paths() const {
  std::map<NodeId, Path> paths;
  for (const auto& [number, state] : peers_) paths.emplace(state.selector.config().peer->id, state.selector.path());
  return paths;
}

std::map<NodeId, PathStatistics> PathDiscovery::statistics(Instant now) const {
  std::map<NodeId, PathStatistics> statistics;
  for (const auto& [number, state] : peers_)
    statistics.emplace(state.selector.config().peer->id, state.selector.statistics(now));
  return statistics;
}

bool PathDiscovery::is_degraded() const {
  return std::ranges::any_of(peers_, [](const auto& entry) {
    return entry.second.selector.is_degraded() && !entry.second.selector.config().peer->fenced;
  });
}

}  // namespace shoal::network
