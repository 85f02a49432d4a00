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
  std::vector<Ipv4> addresses;    // Its own.
  std::vector<Cidr> ranges;       // Those that its host has routes to: its LAN, VPNs and bridges.
  Bytes probe_key;                // Public. Empty for a release that neither searches for paths nor encrypts.
  Bytes wireguard_key;            // Public. Empty if WireGuard is not installed.
  bool is_relay_node = false;     // It has no router, and its daemon relays its tasks' traffic. See docs/windows.md.
  std::string relay_certificate;  // Made once the cluster has a relay node.

  bool operator==(const NetworkInfo&) const = default;
  static Fields<NetworkInfo> fields();
};

// Without what is of no use to others, and of a bounded size. A worker may claim anything.
NetworkInfo within_limits(NetworkInfo network_info);

// Whether another machine could send to it.
bool is_routable(Ipv4 address);
// Whether it is set aside for use inside a site (RFC 1918 and RFC 6598).
bool is_private(Ipv4 address);

// Sorted, and without those that lie inside another.
std::vector<Cidr> outermost(std::vector<Cidr> ranges);

}  // namespace shoal
