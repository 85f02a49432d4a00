// Path selection for one peer works much like ICE (RFC 8445).
//
// Candidates. A candidate is a transport with, outside WireGuard, an address and a port. Addresses come from the
// manager and from the sources of the peer's own pings. A candidate works once an authentic pong has come back for it.
//
// Routes. A path has up to two, and traffic takes the first that its network allows:
//   direct      plain VXLAN to the best working `vxlan` candidate;
//   encrypted   VXLAN inside WireGuard: straight to the peer (`tunnel`), or else forwarded by a third node (`hub`).
// `is_better` ranks candidates: by this node's pinned address, then private before public, then by round trip.
//
// Fallback. WireGuard is set up if a network is encrypted, if the peer asks for it, or if the peer has answered for 2 s
// but never over plain VXLAN. The best `wireguard` candidate becomes its endpoint. After 10 s without a sound route,
// PathDiscovery also sets up a tunnel to the hub. A tunnel that nobody has needed for 30 s is dropped.
//
// Failure. A path is degraded while it lacks a route or a pong is overdue. All transports are then probed, at first
// quickly. A candidate fails only if the peer answers at another (see CandidateState), so a peer whose daemon is down
// keeps its path. Candidates in use also have their MTU measured (see PmtuProber).
//
// Every input ends in `select_path`, which derives the whole path again from the states of the candidates.
#include "network/paths/peer_path_selector.hpp"

#include <algorithm>

namespace shoal::network {
namespace {

constexpr Duration fast_probing_duration = 3s;
constexpr int idle_interval_factor = 10;  // Unused candidates and the MTU are probed this much less often.
constexpr Duration interval_slack = 50ms;

// How long a peer may answer, but never over plain VXLAN, before WireGuard is tried.
constexpr Duration tunnel_fallback_delay = 2s;
constexpr Duration hub_fallback_delay = 10s;  // Longer than a daemon restart, or the fencing of a dead node.
constexpr Duration tunnel_idle_timeout = 30s;
// Two handshakes that cross both fail, and WireGuard tries again only after 5 s.
constexpr Duration second_initiator_delay = 400ms;
constexpr Duration verification_timeout = 5s;

constexpr Duration source_lifetime = 30s;
constexpr std::size_t max_sources = 32;
constexpr Duration long_silence = 5s;

// Mesh VPNs use this range, so a LAN address is likely to be faster.
constexpr Cidr cgnat_range{Ipv4::of(100, 64, 0, 0), 10};

constexpr PathCandidate tunnel{ProbeTransport::tunnel};
constexpr PathCandidate hub{ProbeTransport::hub};

// A peer has no key between joining and its first report. It cannot be probed yet, so its traffic is sent, unverified,
// to the address that the manager gives. The simulated nodes of the scale benchmark stay in this state.
bool lacks_probe_key(const Peer& peer) { return peer.probe_key.empty(); }

bool is_remote_address(Ipv4 address) { return address != Ipv4{} && !address.is_loopback(); }

Path unverified_path(const PeerConfig& config) {
  const Ipv4 address = config.peer->address;
  if (config.encryption == Encryption::all || !is_remote_address(address)) return {};
  return {.direct = DirectRoute{address, config.max_packet_size}, .sources = {address}};
}

}  // namespace

PeerPathSelector::PeerPathSelector(PeerConfig config, Path saved)
    : config_(std::move(config)), path_(std::move(saved)) {
  if (!lacks_probe_key(*config_.peer)) assume_working(path_, Instant::max());
}

void PeerPathSelector::assume_working(const Path& path, Instant deadline) {
  const auto assume_working_at = [&](const PathCandidate& candidate, bool is_accepted) -> PmtuProber& {
    candidates_[candidate].assume_working(is_accepted, deadline);
    return candidates_[candidate].pmtu_prober();
  };
  for (const Ipv4 source : path.sources)
    assume_working_at({ProbeTransport::vxlan, source, config_.data_path_port}, false);
  if (path.direct)
    assume_working_at({ProbeTransport::vxlan, path.direct->address, config_.data_path_port}, true) =
        PmtuProber{path.direct->mtu};
  if (path.encrypted)
    assume_working_at(path.encrypted->is_via_hub ? hub : tunnel, true) = PmtuProber{path.encrypted->mtu};
  if (const auto address = path.wireguard ? Ipv4::parse(path.wireguard->host).value_or(Ipv4{}) : Ipv4{};
      is_remote_address(address)) {
    wireguard_endpoint_ = PathCandidate{ProbeTransport::wireguard, address, path.wireguard->port};
    assume_working_at(*wireguard_endpoint_, true);
    peer_wants_tunnel_ = true;
  }
}

void PeerPathSelector::set_config(PeerConfig config, Instant now) {
  if (lacks_probe_key(*config_.peer) && !lacks_probe_key(*config.peer))
    assume_working(path_, now + verification_timeout);
  if (*config.peer != *config_.peer || config.encryption != config_.encryption ||
      config.hub_mtu.has_value() != config_.hub_mtu.has_value()) {
    fast_probing_since_ = now;
  }
  config_ = std::move(config);
  if (lacks_probe_key(*config_.peer)) {
    *this = PeerPathSelector{config_, unverified_path(config_)};
    return;
  }
  update_candidates(now);
  select_path(now);
}

// A candidate is kept while the manager lists it, the peer's pings come from it, or it works.
void PeerPathSelector::update_candidates(Instant now) {
  std::erase_if(ping_sources_, [now](const auto& entry) { return now - entry.second > source_lifetime; });
  std::set<PathCandidate> known{tunnel, hub};
  std::vector<Ipv4> addresses = config_.peer->other_addresses;
  addresses.push_back(config_.peer->address);
  for (const Ipv4 address : addresses) {
    if (!is_remote_address(address)) continue;
    known.insert({ProbeTransport::vxlan, address, config_.data_path_port});
    known.insert({ProbeTransport::wireguard, address, wireguard_port});
  }
  for (const auto& [candidate, when] : ping_sources_) known.insert(candidate);
  std::erase_if(candidates_, [&](const auto& entry) {
    return !known.contains(entry.first) && !entry.second.works() && !is_in_use(entry.first);
  });
  for (const PathCandidate& candidate : known) candidates_.try_emplace(candidate);
}

// Selecting the path

void PeerPathSelector::select_path(Instant now) {
  if (needs_tunnel(now) || (config_.can_encrypt && peer_wants_tunnel_)) {
    if (now >= tunnel_until_) fast_probing_since_ = now;
    tunnel_until_ = now + tunnel_idle_timeout;
  }
  choose_wireguard_endpoint(now);
  for (auto& [candidate, state] : candidates_) {
    if (!should_probe(candidate.transport, now)) state = {};
  }
  direct_ = best_of(ProbeTransport::vxlan);
  if (direct_) no_direct_route_since_.reset();
  encrypted_ = candidates_.at(tunnel).works() ? best_of(ProbeTransport::tunnel) : best_of(ProbeTransport::hub);

  if (direct_) candidates_.at(*direct_).pmtu_prober().set_ceiling(config_.max_packet_size);
  if (wireguard_endpoint_)
    candidates_.at(tunnel).pmtu_prober().set_ceiling(
        wireguard_payload_mtu(candidates_.at(*wireguard_endpoint_).pmtu_prober().mtu()));
  if (config_.hub_mtu) candidates_.at(hub).pmtu_prober().set_ceiling(*config_.hub_mtu);
  if (Path chosen = build_path(); chosen != path_) {
    path_ = std::move(chosen);
    fast_probing_since_ = now;
  }

  const bool lacks_route = !encrypted_ && (!direct_ || now < tunnel_until_);
  const bool is_pong_overdue = std::ranges::any_of(
      candidates_, [&](const auto& entry) { return is_in_use(entry.first) && entry.second.is_overdue(now); });
  if (!lacks_route && !is_pong_overdue) {
    degraded_since_.reset();
  } else if (!degraded_since_) {
    degraded_since_ = fast_probing_since_ = now;
  }
}

void PeerPathSelector::choose_wireguard_endpoint(Instant now) {
  const bool is_wanted = config_.can_encrypt && now < tunnel_until_;
  const std::optional<PathCandidate> best = is_wanted ? best_of(ProbeTransport::wireguard) : std::nullopt;
  if (!best) {
    endpoint_known_since_.reset();
    // Keep the endpoint of a working tunnel.
    if (!is_wanted || !candidates_.at(tunnel).works()) wireguard_endpoint_.reset();
    return;
  }
  if (!endpoint_known_since_) endpoint_known_since_ = now;
  if (wireguard_endpoint_ || config_.initiates_first || now - *endpoint_known_since_ >= second_initiator_delay)
    wireguard_endpoint_ = best;
}

bool PeerPathSelector::is_better(const PathCandidate& candidate, const PathCandidate& other) const {
  const auto rank = [this](const PathCandidate& ranked) {
    const std::optional<Ipv4> seen_as = candidates_.at(ranked).seen_as();
    const bool uses_own_pinned_address =
        config_.own_pinned_address && config_.own_pinned_address == (seen_as ? seen_as : path_.seen_as);
    return std::tuple{uses_own_pinned_address, is_private(ranked.address), ranked.address == config_.peer->address,
                      !cgnat_range.contains(ranked.address)};
  };
  if (rank(candidate) != rank(other)) return rank(candidate) > rank(other);
  // Switch only for a clearly shorter round trip, so that the path does not flap.
  const auto cost = [this](const PathCandidate& costed) {
    const Duration round_trip = candidates_.at(costed).round_trip();
    return is_in_use(costed) ? round_trip : 2 * round_trip + 1ms;
  };
  return cost(candidate) < cost(other);
}

std::optional<PathCandidate> PeerPathSelector::best_of(ProbeTransport transport) const {
  const Peer& peer = *config_.peer;
  std::optional<PathCandidate> best;
  for (const auto& [candidate, state] : candidates_) {
    if (candidate.transport != transport || !state.is_usable()) continue;
    if (peer.is_pinned && is_remote_address(candidate.address) && candidate.address != peer.address) continue;
    if (!best || is_better(candidate, *best)) best = candidate;
  }
  return best;
}

Path PeerPathSelector::build_path() const {
  Path path;
  if (direct_) path.direct = {direct_->address, candidates_.at(*direct_).pmtu_prober().mtu()};
  if (encrypted_) path.encrypted = {encrypted_ == hub, candidates_.at(*encrypted_).pmtu_prober().mtu()};
  if (wireguard_endpoint_) path.wireguard = {to_string(wireguard_endpoint_->address), wireguard_endpoint_->port};
  for (const auto& [candidate, state] : candidates_) {
    if (candidate.transport == ProbeTransport::vxlan && state.works()) path.sources.push_back(candidate.address);
  }
  if (const std::optional<PathCandidate> outer = direct_ ? direct_ : wireguard_endpoint_) {
    const std::optional<Ipv4> seen_as = candidates_.at(*outer).seen_as();
    path.seen_as = seen_as ? seen_as : path_.seen_as;
  }
  return path;
}

bool PeerPathSelector::needs_tunnel(Instant now) const {
  return config_.can_encrypt && (config_.encryption != Encryption::none || config_.is_needed_as_hub ||
                                 (no_direct_route_since_ && now - *no_direct_route_since_ >= tunnel_fallback_delay));
}

bool PeerPathSelector::needs_hub(Instant now) const {
  if (encrypted_ == hub) return true;
  return config_.can_encrypt && !config_.peer->fenced && degraded_since_ &&
         now - *degraded_since_ >= hub_fallback_delay;
}

// Sending pings

// While the path is degraded every transport is probed, because a pong on one is what shows that another has failed.
bool PeerPathSelector::should_probe(ProbeTransport transport, Instant now) const {
  const bool may_encrypt = config_.can_encrypt && (now < tunnel_until_ || degraded_since_);
  switch (transport) {
    case ProbeTransport::vxlan: return config_.encryption != Encryption::all;
    case ProbeTransport::wireguard: return may_encrypt;
    case ProbeTransport::tunnel: return wireguard_endpoint_.has_value();
    case ProbeTransport::hub: {
      const bool is_needed = (may_encrypt || !direct_) && encrypted_ != tunnel;
      return config_.can_encrypt && config_.hub_mtu && (degraded_since_ || (is_needed && candidates_.at(hub).works()));
    }
  }
  std::unreachable();
}

bool PeerPathSelector::is_measuring_mtu(const PathCandidate& candidate, const CandidateState& state,
                                        Instant now) const {
  return is_in_use(candidate) && state.pmtu_prober().is_due(now) && !state.is_overdue(now);
}

Duration PeerPathSelector::probe_interval(const PathCandidate& candidate, const CandidateState& state,
                                          Instant now) const {
  if (state.is_new() || is_measuring_mtu(candidate, state, now) ||
      (degraded_since_ && now - fast_probing_since_ < fast_probing_duration))
    return fast_probe_interval;
  const bool is_about_to_change = state.works() ? state.is_overdue(now) || !state.is_usable() : candidate == tunnel;
  return degraded_since_ || is_in_use(candidate) || is_about_to_change ? config_.steady_interval
                                                                       : config_.steady_interval * idle_interval_factor;
}

std::vector<Ping> PeerPathSelector::pings_due(Instant now) {
  std::vector<Ping> pings;
  for (auto& [candidate, state] : candidates_) {
    if (!should_probe(candidate.transport, now) ||
        now < state.last_ping_at() + probe_interval(candidate, state, now) - interval_slack)
      continue;
    if (is_measuring_mtu(candidate, state, now)) {
      for (const std::uint32_t size :
           state.pmtu_prober().next_round(now, config_.steady_interval * idle_interval_factor))
        pings.push_back({candidate, size});
    }
    pings.push_back({candidate});
    state.on_ping_sent(now);
  }
  return pings;
}

bool PeerPathSelector::is_probing_fast(Instant now) const {
  return std::ranges::any_of(candidates_, [&](const auto& entry) {
    return should_probe(entry.first.transport, now) &&
           probe_interval(entry.first, entry.second, now) == fast_probe_interval;
  });
}

// Receiving pings and pongs

// A captured ping can be replayed from any address, so its source only becomes another candidate to verify.
bool PeerPathSelector::on_ping(const PathProbe& ping, const PathCandidate& source, Instant now) {
  const Instant fast_probing_before = fast_probing_since_;
  if (now - std::exchange(last_received_at_, now) > long_silence) fast_probing_since_ = now;
  peer_wants_tunnel_ = ping.wants_tunnel;
  bool is_fresh_source = false;
  if (is_remote_address(source.address) && (ping_sources_.size() < max_sources || ping_sources_.contains(source))) {
    is_fresh_source = ping_sources_.insert_or_assign(source, now).second;
    if (CandidateState& state = candidates_[source]; is_fresh_source && !state.works() && !is_in_use(source))
      state = {};
  }
  select_path(now);
  return is_fresh_source || fast_probing_since_ != fast_probing_before;
}

void PeerPathSelector::on_pong(const PathProbe& pong, Instant sent_at, Instant now) {
  const auto answered = candidates_.find(pong.candidate);
  if (answered == candidates_.end()) return;
  last_received_at_ = now;
  peer_wants_tunnel_ = pong.wants_tunnel;
  if (const auto before = answered->second.seen_as(); before && *before != pong.seen_as) moved_at_ = now;
  answered->second.on_pong(pong, sent_at, now);
  for (auto& [candidate, state] : candidates_) state.on_pong_from_other_candidate(sent_at, now);
  if (!no_direct_route_since_) no_direct_route_since_ = now;
  select_path(now);
}

bool PeerPathSelector::accepts_traffic_from(const PathCandidate& source) const {
  return source.transport != ProbeTransport::vxlan || std::ranges::count(path_.sources, source.address) > 0;
}

PathStatistics PeerPathSelector::statistics(Instant now) const {
  PathStatistics stats;
  const auto is_recent = [&](const auto& entry) {
    return entry.first.transport == ProbeTransport::vxlan && now - entry.second < 3 * config_.steady_interval;
  };
  stats.receives_pings = std::ranges::any_of(ping_sources_, is_recent);
  if (direct_) stats.direct_round_trip = candidates_.at(*direct_).round_trip();
  if (encrypted_) {
    const CandidateState& inner = candidates_.at(*encrypted_);
    stats.encrypted_round_trip = inner.round_trip();
    stats.encrypted_wire_mtu = encrypted_ == tunnel ? candidates_.at(*wireguard_endpoint_).pmtu_prober().mtu()
                                                    : inner.pmtu_prober().mtu() + wireguard_overhead;
  }
  return stats;
}

}  // namespace shoal::network
