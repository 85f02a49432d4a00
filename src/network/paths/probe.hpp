// The pings and pongs with which two nodes test the paths between them. They are part of the wire format.
//
// A probe goes to the same port as real traffic, so it meets the same firewalls and NAT. nftables recognizes its first
// four bytes and diverts it to the daemon. An HMAC tag identifies the sender, whatever its source address.
#pragma once

#include <optional>

#include "base/address.hpp"
#include "base/encoding.hpp"
#include "model/objects/node.hpp"

namespace shoal::network {

inline constexpr std::uint32_t probe_magic = 0x53484f4c;  // "SHOL", which neither VXLAN nor WireGuard starts with.

enum class ProbeTransport : std::uint8_t {
  vxlan,      // Each way to the data-path port, from any other port.
  wireguard,  // From WireGuard's port, and back to wherever that appeared to be.
  tunnel,     // Inside WireGuard.
  hub,        // Inside WireGuard, forwarded by the hub (the leader).
};

// An address at which a peer may be reachable. Transports inside WireGuard need no address or port.
struct PathCandidate {
  ProbeTransport transport = ProbeTransport::vxlan;
  Ipv4 address;
  std::uint16_t port = 0;

  auto operator<=>(const PathCandidate&) const = default;
};

struct PathProbe {
  bool is_pong = false;
  NodeNumber from = 0;
  NodeNumber to = 0;
  bool wants_tunnel = false;
  // A pong echoes these three fields.
  PathCandidate candidate;
  std::uint16_t size = 0;       // The size of the IP packet that a ping is padded to, or zero.
  std::uint64_t timestamp = 0;  // When the ping was sent, on the sender's own salted clock.
  // Only a pong has these two fields.
  Ipv4 seen_as;              // The source address of the ping.
  bool is_accepted = false;  // Whether VXLAN traffic from that address is accepted.

  bool operator==(const PathProbe&) const = default;
};

std::string write_probe(const PathProbe& probe, const Bytes& secret);
// Only parses. Check `is_authentic` before using the result.
std::optional<PathProbe> read_probe(std::string_view datagram);
bool is_authentic(std::string_view datagram, const Bytes& secret);

}  // namespace shoal::network
