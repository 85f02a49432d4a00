#include "network/paths/doctor.hpp"

#include <algorithm>

namespace shoal::network {
namespace {

struct NodePair {
  const Topology& topology;
  const Peer& self;
  const Peer& peer;
  const Path& path;
  const PathStatistics& stats;

  bool can_encrypt() const { return !self.wireguard_key.empty() && !peer.wireguard_key.empty(); }
  bool is_encrypting() const { return topology.settings.encryption != Encryption::none; }
};

std::string name_of_hub(const Topology& topology) {
  const Peer* hub = find_in(topology.peers, topology.settings.hub);
  return hub != nullptr ? hub->hostname : "the manager";
}

void add_rows(std::vector<PathReport>& rows, const NodePair& pair) {
  const auto add = [&](PathKind kind, std::string via, Duration round_trip, std::uint32_t mtu) {
    rows.push_back({pair.self.hostname, pair.peer.hostname, kind, std::move(via), round_trip, mtu});
  };
  const auto& [direct, encrypted, wireguard, sources, seen_as] = pair.path;
  const PathStatistics& stats = pair.stats;
  if (!direct && !encrypted) add(PathKind::none, "", {}, 0);
  if (direct) add(PathKind::direct, to_string(direct->address), stats.direct_round_trip, direct->mtu);
  if (!encrypted || (direct && !pair.is_encrypting())) return;
  if (encrypted->is_via_hub || !wireguard) {
    add(PathKind::relayed, name_of_hub(pair.topology), stats.encrypted_round_trip, stats.encrypted_wire_mtu);
  } else {
    add(PathKind::wireguard, to_string(*wireguard), stats.encrypted_round_trip, stats.encrypted_wire_mtu);
  }
}

// One open end is enough for WireGuard.
std::string how_to_fix_wireguard(const NodePair& pair) {
  if (pair.can_encrypt())
    return fmt::format("open {}/udp on {} or on {}", wireguard_port, pair.self.hostname, pair.peer.hostname);
  const Peer& lacking = pair.self.wireguard_key.empty() ? pair.self : pair.peer;
  return fmt::format("install WireGuard on {}", lacking.hostname);
}

std::string how_to_connect(const NodePair& pair) {
  if (pair.topology.settings.encryption == Encryption::all)
    return fmt::format("check that {} is up, and {}", pair.peer.hostname, how_to_fix_wireguard(pair));
  const std::uint16_t port = pair.topology.settings.data_path_port;
  const std::string otherwise = "or, if it is behind NAT, " + how_to_fix_wireguard(pair);
  if (pair.stats.receives_pings)
    return fmt::format("open {}/udp on {} for packets from {}, {}", port, pair.peer.hostname, pair.self.hostname,
                       otherwise);
  return fmt::format("check that {0} is up, and open {1}/udp on {2} for packets from {0}, {3}", pair.peer.hostname,
                     port, pair.self.hostname, otherwise);
}

std::optional<Finding> diagnose_path(const NodePair& pair, bool is_unreachable) {
  const auto finding = [&](std::string cause, std::string remedy) {
    return Finding{{}, "path to " + pair.peer.hostname, std::move(cause), std::move(remedy)};
  };
  const Ipv4 address = address_in_use(pair.peer, pair.topology);
  if (!pair.path.direct && !pair.path.encrypted)
    return finding(fmt::format("it answers neither at {} nor by any other way", address), how_to_connect(pair));
  if (is_unreachable) return finding(fmt::format("its router at {} does not answer", address), how_to_connect(pair));
  if (pair.is_encrypting() && pair.can_encrypt() && !pair.path.encrypted)
    return finding("WireGuard does not get through, so encrypted networks are cut off from it",
                   how_to_fix_wireguard(pair));
  return std::nullopt;
}

}  // namespace

Diagnosis report_paths(const Topology& topology, const std::map<NodeId, PathStatistics>& statistics,
                       const std::set<NodeId>& unreachable) {
  Diagnosis diagnosis;
  const Peer* self = find_in(topology.peers, topology.settings.self);
  for (const auto& [id, stats] : statistics) {
    const Peer* peer = find_in(topology.peers, id);
    if (self == nullptr || peer == nullptr || peer->fenced) continue;  // The manager reports a node that is down.
    const NodePair pair{topology, *self, *peer, path_to(id, topology), stats};
    add_rows(diagnosis.paths, pair);
    if (auto fault = diagnose_path(pair, unreachable.contains(id))) diagnosis.findings.push_back(std::move(*fault));
  }
  std::ranges::sort(diagnosis.paths, {}, [](const PathReport& row) { return std::tie(row.to, row.kind); });
  std::ranges::sort(diagnosis.findings, {}, &Finding::subject);
  return diagnosis;
}

}  // namespace shoal::network
