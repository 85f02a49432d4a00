#include "network/paths/pathfinder.hpp"

#include <algorithm>

#include "network/paths/keys.hpp"

namespace shoal::network {
namespace {

constexpr Duration usual_pace = 1s;
constexpr Duration pace_per_peer = 20ms;  // In a large cluster, this bounds the rate of probes.
constexpr Duration oldest_answer = 3s;

std::uint64_t ticks_of(Duration duration) { return static_cast<std::uint64_t>(duration.count()); }

}  // namespace

void Pathfinder::follow(const Topology& topology, std::uint32_t widest, Instant now) {
  const Peer* self = find_in(topology.peers, topology.settings.self);
  std::map<NodeNumber, Partner> earlier = std::exchange(partners_, {});
  if (self == nullptr) return;
  self_ = self->number;
  relay_.reset();
  for (const auto& [id, peer] : topology.peers) {
    if (id == self->id || peer->is_relay_node) continue;
    if (id == topology.settings.relay) relay_ = peer->number;
    Terms terms{.peer = peer,
                .own_pin = self->is_pinned ? std::optional{self->address} : std::nullopt,
                .data_path_port = topology.settings.data_path_port,
                .encryption = topology.settings.encryption,
                .can_seal = !self->wireguard_key.empty() && !peer->wireguard_key.empty(),
                .dials_first = self_ < peer->number,
                .widest = widest,
                .steady_pace = std::max(usual_pace, pace_per_peer * std::ssize(topology.peers))};
    const auto known = earlier.extract(peer->number);
    if (!known || known.mapped().course.terms().peer->id != id) {
      partners_.emplace(peer->number, Partner{Course{std::move(terms), path_to(id, topology)},
                                              shared_secret(private_key_, peer->probe_key)});
      continue;
    }
    Partner& partner = known.mapped();
    const Terms& before = partner.course.terms();
    if (before.peer->probe_key != peer->probe_key) partner.secret = shared_secret(private_key_, peer->probe_key);
    terms.is_needed_as_relay = before.is_needed_as_relay;
    terms.relay_mtu = before.relay_mtu;
    partner.course.set_terms(std::move(terms), now);
    partners_.emplace(peer->number, std::move(partner));
  }
  settle(now);
}

std::optional<std::uint32_t> Pathfinder::relay_mtu_for(NodeNumber number) const {
  if (!relay_ || number == *relay_) return std::nullopt;
  const std::optional<SealedLeg>& leg = partners_.at(*relay_).course.path().sealed;
  return leg ? std::optional{leg->mtu} : std::nullopt;
}

// Lets time pass for every course, and tells each what the others mean for it.
void Pathfinder::settle(Instant now) {
  const bool is_relay_needed = std::ranges::any_of(
      partners_, [&](const auto& entry) { return entry.first != relay_ && entry.second.course.needs_relay(now); });
  for (auto& [number, partner] : partners_) {
    Terms terms = partner.course.terms();
    terms.is_needed_as_relay = number == relay_ && is_relay_needed;
    terms.relay_mtu = relay_mtu_for(number);
    partner.course.set_terms(std::move(terms), now);
  }
}

Dispatch Pathfinder::dispatch(const Partner& partner, PathProbe probe, const Spot& to, Instant now) {
  probe.to = partner.course.terms().peer->number;
  probe.wants_tunnel = partner.course.needs_tunnel(now);
  return {probe.to, to, write_probe(probe, *partner.secret)};
}

std::vector<Dispatch> Pathfinder::ask(Instant now) {
  settle(now);
  const std::uint64_t stamp = ticks_of(now.time_since_epoch()) + salt_;
  std::vector<Dispatch> dispatches;
  for (auto& [number, partner] : partners_) {
    for (const auto& [spot, size] : partner.course.questions_due(now)) {
      const PathProbe question{.from = self_, .spot = spot, .size = static_cast<std::uint16_t>(size), .stamp = stamp};
      if (partner.secret) dispatches.push_back(dispatch(partner, question, spot, now));
    }
  }
  return dispatches;
}

Duration Pathfinder::pause(Instant now) const {
  const auto is_busy = [now](const auto& entry) { return entry.second.course.is_busy(now); };
  return std::ranges::any_of(partners_, is_busy) ? quick_pace : usual_pace;
}

Hearing Pathfinder::hear(std::string_view datagram, Ipv4 address, std::uint16_t port, Instant now) {
  const std::optional<PathProbe> probe = read_probe(datagram);
  const auto sender = probe && probe->to == self_ ? partners_.find(probe->from) : partners_.end();
  if (sender == partners_.end() || !sender->second.secret || !is_authentic(datagram, *sender->second.secret)) return {};
  Course& course = sender->second.course;
  const Path before = course.path();

  if (probe->is_answer) {
    const std::uint64_t age = ticks_of(now.time_since_epoch()) + salt_ - probe->stamp;
    if (age > ticks_of(oldest_answer)) return {};
    course.hear_answer(*probe, now - Duration{age}, now);
    moved_at_ = std::max(moved_at_, course.moved_at());
    return {.has_news = course.path() != before};
  }

  Spot source{probe->spot.medium};
  if (source.medium == Medium::vxlan) source = {source.medium, address, course.terms().data_path_port};
  if (source.medium == Medium::wireguard) source = {source.medium, address, port};
  const bool is_urgent = course.hear_question(*probe, source, now);
  PathProbe answer = *probe;
  answer.is_answer = true;
  answer.from = self_;
  answer.seen_as = source.address;
  answer.is_welcome = course.welcomes(source);
  return {dispatch(sender->second, answer, source, now), is_urgent || course.path() != before};
}

std::map<NodeId, Path> Pathfinder::paths() const {
  std::map<NodeId, Path> paths;
  for (const auto& [number, partner] : partners_) paths.emplace(partner.course.terms().peer->id, partner.course.path());
  return paths;
}

std::map<NodeId, Standing> Pathfinder::standings(Instant now) const {
  std::map<NodeId, Standing> standings;
  for (const auto& [number, partner] : partners_)
    standings.emplace(partner.course.terms().peer->id, partner.course.standing(now));
  return standings;
}

bool Pathfinder::is_in_doubt() const {
  return std::ranges::any_of(partners_, [](const auto& entry) {
    return entry.second.course.is_in_doubt() && !entry.second.course.terms().peer->fenced;
  });
}

}  // namespace shoal::network
