// What a node says about its own network, so that others can reach it and overlays keep clear of it.
#pragma once

#include <vector>

#include "base/address.hpp"
#include "base/encoding.hpp"
#include "base/fields.hpp"

namespace shoal {

inline constexpr std::uint16_t wireguard_port = 7946;
inline constexpr std::size_t public_key_size = 32;

struct NetworkInfo {
  std::vector<Ipv4> addresses;  // The host's own addresses.
  std::vector<Cidr> ranges;     // The ranges that the host has routes to: its LAN, VPNs and bridges.
  Bytes probe_key;      // The public key for path probes. Empty on a relay node, and until the node first reports.
  Bytes wireguard_key;  // The public WireGuard key. Empty if WireGuard is not installed.
  bool is_relay_node = false;     // It has no router, and its daemon relays its tasks' traffic. See docs/windows.md.
  std::string relay_certificate;  // For TLS tunnels with relay nodes. Created once the cluster has such a node.

  bool operator==(const NetworkInfo&) const = default;
  static Fields<NetworkInfo> fields();
};

// Drops unroutable and malformed entries and caps the size, because a worker's report is not trusted.
NetworkInfo sanitize_network_info(NetworkInfo network_info);

// Whether another machine could send packets to this address.
bool is_routable(Ipv4 address);
// Whether the address is private (RFC 1918) or shared address space (RFC 6598).
bool is_private(Ipv4 address);

// Sorts the ranges, and drops each one that lies inside another.
std::vector<Cidr> outermost(std::vector<Cidr> ranges);

}  // namespace shoal
