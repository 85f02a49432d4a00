// Finds and monitors a working path to each peer, with one PeerPathSelector for each. Pure: it takes datagrams and the
// time, and returns the datagrams to send. linux/path_probe_io.hpp does the I/O.
#pragma once

#include "network/paths/peer_path_selector.hpp"

namespace shoal::network {

struct OutgoingPacket {
  NodeNumber peer = 0;
  PathCandidate candidate;
  std::string datagram;
};

struct ReceiveResult {
  std::optional<OutgoingPacket> pong;
  bool needs_tick = false;  // A path has changed, or a ping is due at once.
};

class PathDiscovery {
 public:
  // `salt` is random, so that a pong for an earlier daemon process is not accepted by this one.
  PathDiscovery(Bytes private_key, std::uint64_t salt) : private_key_(std::move(private_key)), salt_(salt) {}

  // A new peer starts from its path in the topology. `max_packet_size` is as in PeerConfig.
  void set_topology(const Topology& topology, std::uint32_t max_packet_size, Instant now);

  // Returns the pings to send now, and may change paths. Call it again within `tick_interval`.
  std::vector<OutgoingPacket> pings_due(Instant now);
  Duration tick_interval(Instant now) const;
  // Handles an untrusted datagram that came from `address` and `port`.
  ReceiveResult receive(std::string_view datagram, Ipv4 address, std::uint16_t port, Instant now);

  std::map<NodeId, Path> paths() const;
  std::map<NodeId, PathStatistics> statistics(Instant now) const;
  bool is_degraded() const;
  // As DataPlane::moved_at.
  Instant moved_at() const { return moved_at_; }

 private:
  struct PeerState {
    PeerPathSelector selector;
    std::optional<Bytes> secret;
  };

  std::optional<std::uint32_t> hub_mtu_for(NodeNumber number) const;
  void update_selectors(Instant now);
  static OutgoingPacket make_packet(const PeerState& state, PathProbe probe, const PathCandidate& to, Instant now);

  Bytes private_key_;
  std::uint64_t salt_;
  NodeNumber self_ = 0;
  std::optional<NodeNumber> hub_;
  std::map<NodeNumber, PeerState> peers_;
  Instant moved_at_;
};

}  // namespace shoal::network
