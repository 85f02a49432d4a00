// Finds the way to each peer by proof, and keeps checking it. Pure: datagrams and the time go in, and datagrams come
// out.
#pragma once

#include "network/paths/peer_path_selector.hpp"

namespace shoal::network {

struct OutgoingPacket {
  NodeNumber peer = 0;
  PathCandidate candidate;
  std::string datagram;
};

struct ReceiveResult {
  std::optional<OutgoingPacket> answer;
  bool has_news = false;  // A path has changed, or there is something to ask at once.
};

class PathDiscovery {
 public:
  // `salt` is random, so that an answer to an earlier daemon does not pass for one to this.
  PathDiscovery(Bytes private_key, std::uint64_t salt) : private_key_(std::move(private_key)), salt_(salt) {}

  // A peer that is new here starts from its path in the topology. `widest` is as in Terms.
  void follow(const Topology& topology, std::uint32_t widest, Instant now);

  // Call it again after `pause`, or sooner. Paths may change.
  std::vector<OutgoingPacket> ask(Instant now);
  Duration pause(Instant now) const;
  // Takes anything from anyone. `address` and `port` are where it came from.
  ReceiveResult hear(std::string_view datagram, Ipv4 address, std::uint16_t port, Instant now);

  std::map<NodeId, Path> paths() const;
  std::map<NodeId, PathStatistics> standings(Instant now) const;
  bool is_in_doubt() const;
  // As DataPlane::moved_at.
  Instant moved_at() const { return moved_at_; }

 private:
  struct Partner {
    PeerPathSelector selector;
    std::optional<Bytes> secret;
  };

  std::optional<std::uint32_t> relay_mtu_for(NodeNumber number) const;
  void settle(Instant now);
  static OutgoingPacket dispatch(const Partner& partner, PathProbe probe, const PathCandidate& to, Instant now);

  Bytes private_key_;
  std::uint64_t salt_;
  NodeNumber self_ = 0;
  std::optional<NodeNumber> relay_;
  std::map<NodeNumber, Partner> partners_;
  Instant moved_at_;
};

}  // namespace shoal::network
