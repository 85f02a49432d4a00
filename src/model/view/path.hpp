// The network paths between two nodes that probes have shown to work.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/address.hpp"
#include "base/fields.hpp"

namespace shoal {

inline constexpr std::uint32_t wireguard_overhead = 60;
inline constexpr std::uint32_t wireguard_mtu = 1420;  // The tunnel's default MTU, in the kernel and in wireguard-go.

// The largest packet that WireGuard can carry over a link with this MTU. It pads packets to a multiple of 16 bytes.
constexpr std::uint32_t wireguard_payload_mtu(std::uint32_t wire_mtu) {
  return std::min((wire_mtu - wireguard_overhead) / 16 * 16, wireguard_mtu);
}

// Plain VXLAN, from host to host.
struct DirectRoute {
  Ipv4 address;
  std::uint32_t mtu = 0;

  bool operator==(const DirectRoute&) const = default;
  static Fields<DirectRoute> fields();
};

// VXLAN inside WireGuard.
struct EncryptedRoute {
  bool is_via_hub = false;
  std::uint32_t mtu = 0;  // Inside WireGuard.

  bool operator==(const EncryptedRoute&) const = default;
  static Fields<EncryptedRoute> fields();
};

// The routes to one peer. Encrypted networks use the WireGuard route. Others use the direct route if there is one.
struct Path {
  std::optional<DirectRoute> direct;
  std::optional<EncryptedRoute> encrypted;
  std::optional<HostPort> wireguard;  // The peer's WireGuard endpoint, which behind NAT may have any port.
  std::vector<Ipv4> sources;          // The addresses that are proven to be the peer's. Only they may send VXLAN.
  std::optional<Ipv4> seen_as;        // This node's address, as the peer sees it.

  bool operator==(const Path&) const = default;
  static Fields<Path> fields();
};

}  // namespace shoal
