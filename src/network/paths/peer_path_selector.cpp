#include "network/paths/peer_path_selector.hpp"

#include <algorithm>

namespace shoal::network {
namespace {

constexpr Duration hurry_for = 3s;
constexpr int spare_pace_factor = 10;  // Spots that are not in use, and the MTU, are checked this much less often.
constexpr Duration pace_slack = 50ms;

constexpr Duration tunnel_after = 2s;  // Of answers, but none by plain VXLAN.
constexpr Duration relay_after = 10s;  // Longer than a daemon takes to restart, or a dead node to be fenced.
constexpr Duration tunnel_lingers = 30s;
// Two handshakes that cross both fail, and WireGuard tries again only after 5 s.
constexpr Duration second_dialler_waits = 400ms;
constexpr Duration upgrade_grace = 5s;

constexpr Duration sources_last = 30s;
constexpr std::size_t most_sources = 32;
constexpr Duration long_silence = 5s;

constexpr Cidr carrier_range{Ipv4::of(100, 64, 0, 0), 10};  // Mesh VPNs use it, so a LAN is likely to be shorter.

constexpr PathCandidate tunnel{ProbeTransport::tunnel};
constexpr PathCandidate relay{ProbeTransport::relay};

// Whether it is a release that knows nothing of probes, and is simply where the manager says.
bool is_taken_on_trust(const Peer& peer) { return peer.probe_key.empty(); }

bool is_somewhere(Ipv4 address) { return address != Ipv4{} && !address.is_loopback(); }

Path path_on_trust(const PeerConfig& terms) {
  const Ipv4 address = terms.peer->address;
  if (terms.encryption == Encryption::all || !is_somewhere(address)) return {};
  return {.direct = DirectRoute{address, terms.widest}, .sources = {address}};
}

}  // namespace

PeerPathSelector::PeerPathSelector(PeerConfig terms, Path saved) : terms_(std::move(terms)), path_(std::move(saved)) {
  if (!is_taken_on_trust(*terms_.peer)) presume(path_, Instant::max());
}

void PeerPathSelector::presume(const Path& path, Instant deadline) {
  const auto presume_at = [&](const PathCandidate& candidate, bool is_welcome) -> PmtuProber& {
    trials_[candidate].presume(is_welcome, deadline);
    return trials_[candidate].pmtu_prober();
  };
  for (const Ipv4 source : path.sources) presume_at({ProbeTransport::vxlan, source, terms_.data_path_port}, false);
  if (path.direct)
    presume_at({ProbeTransport::vxlan, path.direct->address, terms_.data_path_port}, true) =
        PmtuProber{path.direct->mtu};
  if (path.sealed) presume_at(path.sealed->is_relayed ? relay : tunnel, true) = PmtuProber{path.sealed->mtu};
  if (const auto address = path.wireguard ? Ipv4::parse(path.wireguard->host).value_or(Ipv4{}) : Ipv4{};
      is_somewhere(address)) {
    dial_ = PathCandidate{ProbeTransport::wireguard, address, path.wireguard->port};
    presume_at(*dial_, true);
    is_tunnel_asked_for_ = true;
  }
}

void PeerPathSelector::set_terms(PeerConfig terms, Instant now) {
  if (is_taken_on_trust(*terms_.peer) && !is_taken_on_trust(*terms.peer)) presume(path_, now + upgrade_grace);
  if (*terms.peer != *terms_.peer || terms.encryption != terms_.encryption ||
      terms.relay_mtu.has_value() != terms_.relay_mtu.has_value()) {
    hurried_at_ = now;
  }
  terms_ = std::move(terms);
  if (is_taken_on_trust(*terms_.peer)) {
    *this = PeerPathSelector{terms_, path_on_trust(terms_)};
    return;
  }
  update_candidates(now);
  decide(now);
}

// A spot stays for as long as the manager names it, the peer's questions come from it, or it works.
void PeerPathSelector::update_candidates(Instant now) {
  std::erase_if(heard_from_, [now](const auto& entry) { return now - entry.second > sources_last; });
  std::set<PathCandidate> candidates{tunnel, relay};
  std::vector<Ipv4> addresses = terms_.peer->other_addresses;
  addresses.push_back(terms_.peer->address);
  for (const Ipv4 address : addresses) {
    if (!is_somewhere(address)) continue;
    candidates.insert({ProbeTransport::vxlan, address, terms_.data_path_port});
    candidates.insert({ProbeTransport::wireguard, address, wireguard_port});
  }
  for (const auto& [candidate, when] : heard_from_) candidates.insert(candidate);
  std::erase_if(trials_, [&](const auto& entry) {
    return !candidates.contains(entry.first) && !entry.second.works() && !is_in_use(entry.first);
  });
  for (const PathCandidate& candidate : candidates) trials_.try_emplace(candidate);
}

// Deciding

void PeerPathSelector::decide(Instant now) {
  if (needs_tunnel(now) || (terms_.can_seal && is_tunnel_asked_for_)) {
    if (now >= tunnel_until_) hurried_at_ = now;
    tunnel_until_ = now + tunnel_lingers;
  }
  choose_dial(now);
  for (auto& [candidate, trial] : trials_) {
    if (!is_worth_trying(candidate.medium, now)) trial = {};
  }
  direct_ = best_of(ProbeTransport::vxlan);
  if (direct_) lacking_direct_since_.reset();
  sealed_ = trials_.at(tunnel).works() ? best_of(ProbeTransport::tunnel) : best_of(ProbeTransport::relay);

  if (direct_) trials_.at(*direct_).pmtu_prober().limit(terms_.widest);
  if (dial_) trials_.at(tunnel).pmtu_prober().limit(room_in_wireguard(trials_.at(*dial_).pmtu_prober().mtu()));
  if (terms_.relay_mtu) trials_.at(relay).pmtu_prober().limit(*terms_.relay_mtu);
  if (Path chosen = path_of_choices(); chosen != path_) {
    path_ = std::move(chosen);
    hurried_at_ = now;
  }

  const bool lacks_a_leg = !sealed_ && (!direct_ || now < tunnel_until_);
  const bool has_a_doubt = std::ranges::any_of(
      trials_, [&](const auto& entry) { return is_in_use(entry.first) && entry.second.is_overdue(now); });
  if (!lacks_a_leg && !has_a_doubt) {
    unsettled_since_.reset();
  } else if (!unsettled_since_) {
    unsettled_since_ = hurried_at_ = now;
  }
}

void PeerPathSelector::choose_dial(Instant now) {
  const bool is_wanted = terms_.can_seal && now < tunnel_until_;
  const std::optional<PathCandidate> best = is_wanted ? best_of(ProbeTransport::wireguard) : std::nullopt;
  if (!best) {
    could_dial_since_.reset();
    if (!is_wanted || !trials_.at(tunnel).works()) dial_.reset();  // A tunnel that works is proof enough.
    return;
  }
  if (!could_dial_since_) could_dial_since_ = now;
  if (dial_ || terms_.dials_first || now - *could_dial_since_ >= second_dialler_waits) dial_ = best;
}

bool PeerPathSelector::is_better(const PathCandidate& candidate, const PathCandidate& other) const {
  const auto rank = [this](const PathCandidate& ranked) {
    const std::optional<Ipv4> seen_as = trials_.at(ranked).seen_as();
    const bool leaves_by_own_pin = terms_.own_pin && terms_.own_pin == (seen_as ? seen_as : path_.seen_as);
    return std::tuple{leaves_by_own_pin, is_private(ranked.address), ranked.address == terms_.peer->address,
                      !carrier_range.contains(ranked.address)};
  };
  if (rank(candidate) != rank(other)) return rank(candidate) > rank(other);
  // Only a clear gain is worth a change.
  const auto cost = [this](const PathCandidate& costed) {
    const Duration round_trip = trials_.at(costed).round_trip();
    return is_in_use(costed) ? round_trip : 2 * round_trip + 1ms;
  };
  return cost(candidate) < cost(other);
}

std::optional<PathCandidate> PeerPathSelector::best_of(ProbeTransport medium) const {
  const Peer& peer = *terms_.peer;
  std::optional<PathCandidate> best;
  for (const auto& [candidate, trial] : trials_) {
    if (candidate.medium != medium || !trial.is_usable()) continue;
    if (peer.is_pinned && is_somewhere(candidate.address) && candidate.address != peer.address) continue;
    if (!best || is_better(candidate, *best)) best = candidate;
  }
  return best;
}

Path PeerPathSelector::path_of_choices() const {
  Path path;
  if (direct_) path.direct = {direct_->address, trials_.at(*direct_).pmtu_prober().mtu()};
  if (sealed_) path.sealed = {sealed_ == relay, trials_.at(*sealed_).pmtu_prober().mtu()};
  if (dial_) path.wireguard = {to_string(dial_->address), dial_->port};
  for (const auto& [candidate, trial] : trials_) {
    if (candidate.medium == ProbeTransport::vxlan && trial.works()) path.sources.push_back(candidate.address);
  }
  if (const std::optional<PathCandidate> outer = direct_ ? direct_ : dial_) {
    const std::optional<Ipv4> seen_as = trials_.at(*outer).seen_as();
    path.seen_as = seen_as ? seen_as : path_.seen_as;
  }
  return path;
}

bool PeerPathSelector::needs_tunnel(Instant now) const {
  return terms_.can_seal && (terms_.encryption != Encryption::none || terms_.is_needed_as_relay ||
                             (lacking_direct_since_ && now - *lacking_direct_since_ >= tunnel_after));
}

bool PeerPathSelector::needs_relay(Instant now) const {
  if (sealed_ == relay) return true;
  return terms_.can_seal && !terms_.peer->fenced && unsettled_since_ && now - *unsettled_since_ >= relay_after;
}

// Asking

// While there is doubt every medium is tried, since an answer by one is what shows that another has failed.
bool PeerPathSelector::is_worth_trying(ProbeTransport medium, Instant now) const {
  const bool may_seal = terms_.can_seal && (now < tunnel_until_ || unsettled_since_);
  switch (medium) {
    case ProbeTransport::vxlan: return terms_.encryption != Encryption::all;
    case ProbeTransport::wireguard: return may_seal;
    case ProbeTransport::tunnel: return dial_.has_value();
    case ProbeTransport::relay: {
      const bool has_a_use = (may_seal || !direct_) && sealed_ != tunnel;
      return terms_.can_seal && terms_.relay_mtu && (unsettled_since_ || (has_a_use && trials_.at(relay).works()));
    }
  }
  std::unreachable();
}

bool PeerPathSelector::is_measuring(const PathCandidate& candidate, const CandidateState& trial, Instant now) const {
  return is_in_use(candidate) && trial.pmtu_prober().is_due(now) && !trial.is_overdue(now);
}

Duration PeerPathSelector::pace_of(const PathCandidate& candidate, const CandidateState& trial, Instant now) const {
  if (trial.is_new() || is_measuring(candidate, trial, now) || (unsettled_since_ && now - hurried_at_ < hurry_for))
    return quick_pace;
  const bool is_about_to_change = trial.works() ? trial.is_overdue(now) || !trial.is_usable() : candidate == tunnel;
  return unsettled_since_ || is_in_use(candidate) || is_about_to_change ? terms_.steady_pace
                                                                        : terms_.steady_pace * spare_pace_factor;
}

std::vector<Ping> PeerPathSelector::questions_due(Instant now) {
  std::vector<Ping> questions;
  for (auto& [candidate, trial] : trials_) {
    if (!is_worth_trying(candidate.medium, now) || now < trial.asked_at() + pace_of(candidate, trial, now) - pace_slack)
      continue;
    if (is_measuring(candidate, trial, now)) {
      for (const std::uint32_t size : trial.pmtu_prober().next_round(now, terms_.steady_pace * spare_pace_factor))
        questions.push_back({candidate, size});
    }
    questions.push_back({candidate});
    trial.note_question(now);
  }
  return questions;
}

bool PeerPathSelector::is_busy(Instant now) const {
  return std::ranges::any_of(trials_, [&](const auto& entry) {
    return is_worth_trying(entry.first.medium, now) && pace_of(entry.first, entry.second, now) == quick_pace;
  });
}

// Hearing

// Anyone who has seen a question can repeat it from elsewhere, so its source is only one more spot to try.
bool PeerPathSelector::hear_question(const PathProbe& question, const PathCandidate& source, Instant now) {
  const Instant hurried_before = hurried_at_;
  if (now - std::exchange(heard_at_, now) > long_silence) hurried_at_ = now;
  is_tunnel_asked_for_ = question.wants_tunnel;
  bool is_fresh_source = false;
  if (is_somewhere(source.address) && (heard_from_.size() < most_sources || heard_from_.contains(source))) {
    is_fresh_source = heard_from_.insert_or_assign(source, now).second;
    if (CandidateState& trial = trials_[source]; is_fresh_source && !trial.works() && !is_in_use(source)) trial = {};
  }
  decide(now);
  return is_fresh_source || hurried_at_ != hurried_before;
}

void PeerPathSelector::hear_answer(const PathProbe& answer, Instant asked, Instant now) {
  const auto answered = trials_.find(answer.candidate);
  if (answered == trials_.end()) return;
  heard_at_ = now;
  is_tunnel_asked_for_ = answer.wants_tunnel;
  if (const auto before = answered->second.seen_as(); before && *before != answer.seen_as) moved_at_ = now;
  answered->second.note_answer(answer, asked, now);
  for (auto& [candidate, trial] : trials_) trial.note_answer_elsewhere(asked, now);
  if (!lacking_direct_since_) lacking_direct_since_ = now;
  decide(now);
}

bool PeerPathSelector::welcomes(const PathCandidate& source) const {
  return source.medium != ProbeTransport::vxlan || std::ranges::count(path_.sources, source.address) > 0;
}

PathStatistics PeerPathSelector::standing(Instant now) const {
  PathStatistics standing;
  const auto is_recent = [&](const auto& entry) {
    return entry.first.medium == ProbeTransport::vxlan && now - entry.second < 3 * terms_.steady_pace;
  };
  standing.is_heard = std::ranges::any_of(heard_from_, is_recent);
  if (direct_) standing.direct_round_trip = trials_.at(*direct_).round_trip();
  if (sealed_) {
    const CandidateState& inner = trials_.at(*sealed_);
    standing.sealed_round_trip = inner.round_trip();
    standing.sealed_wire_mtu =
        sealed_ == tunnel ? trials_.at(*dial_).pmtu_prober().mtu() : inner.pmtu_prober().mtu() + wireguard_overhead;
  }
  return standing;
}

}  // namespace shoal::network
