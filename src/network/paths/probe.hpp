// The datagrams by which two nodes try the ways between them. They are part of the wire format.
//
// A probe goes to the very port that the traffic would, and the host diverts it there by its first four bytes. So it
// meets the same firewalls and NAT. Its tag says who sent it, whatever address it came from.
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
  relay,      // Inside WireGuard, by way of the relay.
};

// Where a peer may be found. Inside WireGuard, the medium says it all.
struct PathCandidate {
  ProbeTransport medium = ProbeTransport::vxlan;
  Ipv4 address;
  std::uint16_t port = 0;

  auto operator<=>(const PathCandidate&) const = default;
};

struct PathProbe {
  bool is_answer = false;
  NodeNumber from = 0;
  NodeNumber to = 0;
  bool wants_tunnel = false;
  // An answer repeats these three.
  PathCandidate candidate;
  std::uint16_t size = 0;  // Of the IP packet that a question is padded to fill. Zero for one that is not padded.
  std::uint64_t view_version = 0;  // It means something only to the asker.
  // Only an answer has these.
  Ipv4 seen_as;             // Where the question came from.
  bool is_welcome = false;  // Whether traffic from there is taken.

  bool operator==(const PathProbe&) const = default;
};

std::string write_probe(const PathProbe& probe, const Bytes& secret);
// What it claims. `is_authentic` says whether to believe it.
std::optional<PathProbe> read_probe(std::string_view datagram);
bool is_authentic(std::string_view datagram, const Bytes& secret);

}  // namespace shoal::network
