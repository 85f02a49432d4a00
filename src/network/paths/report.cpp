#include "network/paths/report.hpp"

#include <algorithm>

namespace shoal::network {
namespace {

struct Pair {
  const Topology& topology;
  const Peer& self;
  const Peer& peer;
  const Path& path;
  const PathStatistics& standing;

  bool can_seal() const { return !self.wireguard_key.empty() && !peer.wireguard_key.empty(); }
  bool is_encrypting() const { return topology.settings.encryption != Encryption::none; }
};

std::string name_of_relay(const Topology& topology) {
  const Peer* relay = find_in(topology.peers, topology.settings.relay);
  return relay != nullptr ? relay->hostname : "the manager";
}

void add_rows(std::vector<PathReport>& rows, const Pair& pair) {
  const auto add = [&](PathKind kind, std::string via, Duration round_trip, std::uint32_t mtu) {
    rows.push_back({pair.self.hostname, pair.peer.hostname, kind, std::move(via), round_trip, mtu});
  };
  const auto& [direct, sealed, wireguard, sources, seen_as] = pair.path;
  const PathStatistics& standing = pair.standing;
  if (!direct && !sealed) add(PathKind::none, "", {}, 0);
  if (direct) add(PathKind::direct, to_string(direct->address), standing.direct_round_trip, direct->mtu);
  if (!sealed || (direct && !pair.is_encrypting())) return;
  if (sealed->is_relayed || !wireguard) {
    add(PathKind::relayed, name_of_relay(pair.topology), standing.sealed_round_trip, standing.sealed_wire_mtu);
  } else {
    add(PathKind::wireguard, to_string(*wireguard), standing.sealed_round_trip, standing.sealed_wire_mtu);
  }
}

// One open end is enough for WireGuard.
std::string how_to_seal(const Pair& pair) {
  if (pair.can_seal())
    return fmt::format("open {}/udp on {} or on {}", wireguard_port, pair.self.hostname, pair.peer.hostname);
  const Peer& lacking = pair.self.wireguard_key.empty() ? pair.self : pair.peer;
  return fmt::format("install WireGuard on {}", lacking.hostname);
}

std::string how_to_connect(const Pair& pair) {
  if (pair.topology.settings.encryption == Encryption::all)
    return fmt::format("check that {} is up, and {}", pair.peer.hostname, how_to_seal(pair));
  const std::uint16_t port = pair.topology.settings.data_path_port;
  const std::string otherwise = "or, if it is behind NAT, " + how_to_seal(pair);
  if (pair.standing.is_heard)
    return fmt::format("open {}/udp on {} for packets from {}, {}", port, pair.peer.hostname, pair.self.hostname,
                       otherwise);
  return fmt::format("check that {0} is up, and open {1}/udp on {2} for packets from {0}, {3}", pair.peer.hostname,
                     port, pair.self.hostname, otherwise);
}

std::optional<Finding> fault_of(const Pair& pair, bool is_unanswering) {
  const auto finding = [&](std::string cause, std::string remedy) {
    return Finding{{}, "path to " + pair.peer.hostname, std::move(cause), std::move(remedy)};
  };
  const Ipv4 address = address_in_use(pair.peer, pair.topology);
  if (!pair.path.direct && !pair.path.sealed)
    return finding(fmt::format("it answers neither at {} nor by any other way", address), how_to_connect(pair));
  if (is_unanswering) return finding(fmt::format("its router at {} does not answer", address), how_to_connect(pair));
  if (pair.is_encrypting() && pair.can_seal() && !pair.path.sealed)
    return finding("WireGuard does not get through, so encrypted networks are cut off from it", how_to_seal(pair));
  return std::nullopt;
}

}  // namespace

Diagnosis report_paths(const Topology& topology, const std::map<NodeId, PathStatistics>& standings,
                       const std::set<NodeId>& unanswering) {
  Diagnosis diagnosis;
  const Peer* self = find_in(topology.peers, topology.settings.self);
  for (const auto& [id, standing] : standings) {
    const Peer* peer = find_in(topology.peers, id);
    if (self == nullptr || peer == nullptr || peer->fenced) continue;  // The manager reports a node that is down.
    const Pair pair{topology, *self, *peer, path_to(id, topology), standing};
    add_rows(diagnosis.paths, pair);
    if (auto fault = fault_of(pair, unanswering.contains(id))) diagnosis.findings.push_back(std::move(*fault));
  }
  std::ranges::sort(diagnosis.paths, {}, [](const PathReport& row) { return std::tie(row.to, row.kind); });
  std::ranges::sort(diagnosis.findings, {}, &Finding::subject);
  return diagnosis;
}

}  // namespace shoal::network
