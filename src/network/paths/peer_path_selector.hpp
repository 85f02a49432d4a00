// Selects the path to one peer: which candidates to probe, how often, and which to use. Pure. The .cpp file opens with
// an overview.
#pragma once

#include <map>

#include "model/view/topology.hpp"
#include "network/paths/candidate_state.hpp"

namespace shoal::network {

// How often a candidate is pinged while it is new, or the path is degraded.
inline constexpr Duration fast_probe_interval = 200ms;

// The inputs of a selector that come from the topology, and from the paths to other peers.
struct PeerConfig {
  Ptr<Peer> peer;
  std::optional<Ipv4> own_pinned_address;  // The address that this node was told to use.
  std::uint16_t data_path_port = 0;
  Encryption encryption = Encryption::none;
  bool can_encrypt = false;           // Both have WireGuard.
  bool initiates_first = false;       // Who starts the WireGuard handshake. True on exactly one of the two nodes.
  std::uint32_t max_packet_size = 0;  // The largest packet that any network would send.
  Duration steady_interval{};         // How often a candidate in use is pinged.
  bool is_needed_as_hub = false;
  std::optional<std::uint32_t> hub_mtu;  // Set while there is a tunnel to the hub, and the hub is a third node.
};

struct Ping {
  PathCandidate candidate;
  std::uint32_t size = 0;
};

// For `shoal doctor`.
struct PathStatistics {
  Duration direct_round_trip{};
  Duration encrypted_round_trip{};
  std::uint32_t encrypted_wire_mtu = 0;
  bool receives_pings = false;  // Whether the peer's own probes get to this node's data-path port.
};

class PeerPathSelector {
 public:
  // `saved` is the path that an earlier daemon found. It is assumed to work, so that a restart disturbs no traffic.
  PeerPathSelector(PeerConfig config, Path saved);

  const PeerConfig& config() const { return config_; }
  void set_config(PeerConfig config, Instant now);

  std::vector<Ping> pings_due(Instant now);
  // Whether the next pings are due at the fast interval.
  bool is_probing_fast(Instant now) const;
  // Returns whether a ping is now due at once.
  bool on_ping(const PathProbe& ping, const PathCandidate& source, Instant now);
  void on_pong(const PathProbe& pong, Instant sent_at, Instant now);

  const Path& path() const { return path_; }
  PathStatistics statistics(Instant now) const;
  bool accepts_traffic_from(const PathCandidate& source) const;
  // Whether this node needs WireGuard to the peer. A tunnel is also kept if the peer asks for one, but that request is
  // not echoed back, or the tunnel would never be dropped.
  bool needs_tunnel(Instant now) const;
  bool needs_hub(Instant now) const;
  bool is_degraded() const { return degraded_since_.has_value(); }
  Instant moved_at() const { return moved_at_; }

 private:
  void assume_working(const Path& path, Instant deadline);
  void update_candidates(Instant now);
  void select_path(Instant now);
  void choose_wireguard_endpoint(Instant now);
  std::optional<PathCandidate> best_of(ProbeTransport transport) const;
  Path build_path() const;
  bool is_in_use(const PathCandidate& candidate) const {
    return candidate == direct_ || candidate == wireguard_endpoint_ || candidate == encrypted_;
  }
  bool is_better(const PathCandidate& candidate, const PathCandidate& other) const;
  bool should_probe(ProbeTransport transport, Instant now) const;
  bool is_measuring_mtu(const PathCandidate& candidate, const CandidateState& state, Instant now) const;
  Duration probe_interval(const PathCandidate& candidate, const CandidateState& state, Instant now) const;

  PeerConfig config_;
  std::map<PathCandidate, CandidateState> candidates_;
  std::map<PathCandidate, Instant> ping_sources_;  // The sources of the peer's pings, and when each was last seen.

  std::optional<PathCandidate> direct_;
  std::optional<PathCandidate> wireguard_endpoint_;  // The peer's endpoint in the WireGuard configuration.
  std::optional<PathCandidate> encrypted_;
  Path path_;

  bool peer_wants_tunnel_ = false;
  Instant tunnel_until_;
  std::optional<Instant> no_direct_route_since_;  // Set only if the peer answers on another transport.
  std::optional<Instant> endpoint_known_since_;
  std::optional<Instant> degraded_since_;
  Instant fast_probing_since_;
  Instant last_received_at_;
  Instant moved_at_;
};

}  // namespace shoal::network
