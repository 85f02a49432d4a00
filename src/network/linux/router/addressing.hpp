// The names and addresses that every node uses. Those between nodes are part of the wire format.
//
//   task -- veth -- ep* --+                      +-- vx0 ============== other nodes' routers
//   task -- veth -- ep* --+-- router namespace --+-- vx1 -- shoal-wg == the same, encrypted
//                                                +-- up0 -- veth -- shoal0, in the host's namespace
//
// Link addresses are derived from IP addresses and node numbers, so the kernel's links say whose they are.
#pragma once

#include <array>

#include "model/view/topology.hpp"

namespace shoal::network {

inline constexpr std::string_view host_link = "shoal0";
inline constexpr std::string_view uplink = "up0";
inline constexpr std::string_view tunnel_link = "vx0";
inline constexpr std::string_view encrypted_link = "vx1";
inline constexpr std::string_view wireguard_link = "shoal-wg";
inline constexpr std::string_view task_link_prefix = "ep";

// All link-local, so that they collide with nobody's subnets, and clear of what clouds use (169.254.169 and up).
inline constexpr Ipv4 host_address = Ipv4::of(169, 254, 63, 1);
inline constexpr Ipv4 router_address = Ipv4::of(169, 254, 63, 2);
inline constexpr Ipv4 resolver_address = Ipv4::of(169, 254, 63, 53);
inline constexpr Cidr node_addresses{Ipv4::of(169, 254, 64, 0), 18};

// Where tasks usually find their host on Swarm: the gateway of docker_gwbridge. Some stack files rely on it.
inline constexpr Ipv4 swarm_host_address = Ipv4::of(172, 18, 0, 1);

// A task sees this in place of an outside client's address that cannot be passed on, as an IPv6 one. It is from the
// retired 6to4 range (RFC 7526), which no host uses and which, unlike the reserved ranges, no library calls private.
inline constexpr Ipv4 public_alias = Ipv4::of(192, 88, 99, 6);
// What the host sends here arrives at the router from `public_alias`.
inline constexpr Ipv4 public_entry_address = Ipv4::of(169, 254, 63, 6);
// The link group of tasks that have their own route to `public_alias`. Links outside this group have no such route.
inline constexpr std::uint32_t alias_route_group = 1;
// As the elements of an nftables set.
inline constexpr std::string_view private_ranges = "10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16";

// Inside WireGuard, each node has one address for direct tunnels, and one for traffic that the hub forwards. The hub is
// the leader, which forwards between nodes that cannot reach each other. Nothing on the internet uses 240.0.0.0/4.
inline constexpr Cidr tunnel_addresses{Ipv4::of(240, 83, 0, 0), 18};
inline constexpr Cidr hub_addresses{Ipv4::of(240, 83, 64, 0), 18};
inline constexpr std::uint16_t inner_vxlan_port = 4789;
inline constexpr std::uint16_t inner_probe_port = 7947;

// Swarm's gossip has `wireguard_port`, so during an import WireGuard listens here, and its packets are diverted.
inline constexpr std::uint16_t wireguard_port_beside_swarm = 7948;
constexpr std::uint16_t wireguard_listen_port(const Settings& settings) {
  return settings.is_beside_swarm ? wireguard_port_beside_swarm : wireguard_port;
}

inline constexpr std::uint16_t tproxy_port = 7946;  // Of the TproxyGateway, at the resolver's address.

// The router leaves a TTL up to this value as it is. That covers hop limits and traceroute; above it nobody counts.
inline constexpr int max_raised_ttl = 32;

inline constexpr std::uint32_t ethernet_mtu = 1500;
inline constexpr std::uint32_t vxlan_overhead = 50;
// The host tracks a connection for each source port that VXLAN is sent from. This many spread the load over a NIC's
// queues and a network's paths, and are few enough that tasks' new connections rarely cost the host a new one.
inline constexpr std::uint16_t first_vxlan_source_port = 49152;
inline constexpr std::uint16_t vxlan_source_ports = 256;
inline constexpr std::uint32_t vxlan_id = 0x53484f;  // Far above those that Swarm hands out.

struct Mac {
  std::array<std::uint8_t, 6> bytes{};

  auto operator<=>(const Mac&) const = default;
};

std::string to_string(const Mac& mac);

// The first two bytes of what `mac_of` returns. The other four are the IP address.
inline constexpr std::uint16_t address_mac_prefix = 0x0242;

// The link address of whoever holds an IP address, and that of the router's link towards a task.
Mac mac_of(Ipv4 address);
Mac mac_facing(Ipv4 task);
Ipv4 address_in(const Mac& mac);
// The link address at which a node takes the frames that it is to switch, and not route. A node of release 0.1.0 drops
// them, as they are not addressed to its link.
Mac switch_mac(NodeNumber number);

// How other routers know this node's.
constexpr Ipv4 node_address(NodeNumber number) { return node_addresses.address + number; }

constexpr Ipv4 tunnel_address(NodeNumber number) { return tunnel_addresses.address + number; }
constexpr Ipv4 hub_address(NodeNumber number) { return hub_addresses.address + number; }

// A packet with one of these marks is routed to that peer: by the preferred route, or by the encrypted one.
constexpr std::uint32_t default_mark(NodeNumber number) { return number; }
constexpr std::uint32_t encrypted_mark(NodeNumber number) { return 0x10000U + number; }
// A packet with this mark is routed to the host, even if a task has its destination address.
inline constexpr std::uint32_t outside_mark = 0x20000;
// A packet with this mark is routed to that local task, which has NET_ADMIN, whatever its destination address.
constexpr std::uint32_t forwarder_mark(Ipv4 task) { return task.bits; }

// This node's number; zero if the topology does not list it.
NodeNumber own_number(const Topology& topology);
// The other nodes that have routers, and whose numbers fit in the address ranges above.
std::vector<const Peer*> remote_peers(const Topology& topology);

// The MTU of a task's interface. As in Swarm, a network's option gives that of the wire, before encapsulation.
std::uint32_t task_mtu(const Network& network);
std::uint32_t tunnel_mtu(const Topology& topology);

// Whether a link of the host has a name that the engine gives its bridges by default.
bool is_engine_bridge(std::string_view name);

}  // namespace shoal::network
