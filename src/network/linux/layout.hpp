// The names and addresses that every node uses. Those between nodes are part of the wire format.
//
//   task -- veth -- ep* --+                      +-- vx0 ======== other nodes' routers
//   task -- veth -- ep* --+-- router namespace --+
//                                                +-- up0 -- veth -- shoal0, in the host's namespace
//
// Link addresses are derived from IP addresses and node numbers, so the kernel's links say whose they are.
#pragma once

#include <array>

#include "model/topology.hpp"

namespace shoal::network {

inline constexpr std::string_view host_link = "shoal0";
inline constexpr std::string_view uplink = "up0";
inline constexpr std::string_view tunnel_link = "vx0";
inline constexpr std::string_view task_link_prefix = "ep";

// All link-local, so that they collide with nobody's subnets, and clear of what clouds use (169.254.169 and up).
inline constexpr Ipv4 host_address = Ipv4::of(169, 254, 63, 1);
inline constexpr Ipv4 router_address = Ipv4::of(169, 254, 63, 2);
inline constexpr Ipv4 resolver_address = Ipv4::of(169, 254, 63, 53);
inline constexpr Cidr node_addresses{Ipv4::of(169, 254, 64, 0), 18};

inline constexpr std::uint32_t vxlan_id = 0x53484f;  // Far above those that Swarm hands out.

struct Mac {
  std::array<std::uint8_t, 6> bytes{};

  auto operator<=>(const Mac&) const = default;
};

std::string to_string(const Mac& mac);

// The link address of whoever holds an IP address, and that of the router's link towards a task.
Mac mac_of(Ipv4 address);
Mac mac_facing(Ipv4 task);
Ipv4 address_in(const Mac& mac);

// How other routers know this node's.
constexpr Ipv4 node_address(NodeNumber number) { return node_addresses.address + number; }

// Whether there is a place to send this peer's traffic.
bool is_addressable(const Peer& peer);

// The peers that this node sends to and hears from.
std::vector<const Peer*> remote_peers(const Topology& topology);

// The MTU of a task's interface. As in Swarm, a network's option gives that of the wire, before encapsulation.
std::uint32_t task_mtu(const Network& network);
std::uint32_t tunnel_mtu(const Topology& topology);

// Whether a link of the host is the bridge of one of the engine's own networks.
bool is_engine_bridge(std::string_view name);

}  // namespace shoal::network
