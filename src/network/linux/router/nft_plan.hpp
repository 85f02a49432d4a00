// The nftables rules that a topology calls for, in the router and in the host. Pure.
//
// The rules hardly ever change. Tasks, services and ports are elements of their sets.
#pragma once

#include <set>

#include "network/linux/kernel/nft_ruleset.hpp"
#include "network/linux/router/switch_plan.hpp"
#include "network/publishing.hpp"

namespace shoal::network {

// What the rules depend on besides the topology.
struct KernelState {
  std::set<Port> held_ports;  // By entry port. No other is published.
  bool has_tunnel = false;    // Peers are unreachable by a route whose link is missing.
  bool has_wireguard = false;
  std::uint16_t probe_port = 0;  // Where the daemon listens for probes. Zero if it does not.
  std::set<std::string> engine_bridges;
  std::set<std::string> host_bridges;  // Tasks are kept off every other bridge.
  std::set<Ipv4> unlinked;             // The addresses of local, serving tasks that have no link.
  std::set<Ipv4> rerouted;  // The local tasks whose default route does not lead to the router. See reply_routes.hpp.
  bool answers_at_swarm_host_address = false;  // The host has no other use for that address.
};

// Load balancing, isolation of networks, source NAT, and routing of replies. nft_router_rules.cpp has a diagram.
Ruleset router_rules(const Topology& topology, const KernelState& kernel_state);

// The router's netdev table: ARP, broadcast, multicast, and next hops.
Ruleset switch_rules(const SwitchPlan& plan);

// Hands published ports to the router, lets its traffic out, guards the tunnel, and diverts probes.
Ruleset host_rules(const Topology& topology, const KernelState& kernel_state);
// The two parts of `host_rules` that a TopologyDelta can change.
Ruleset host_port_set(const std::set<Port>& held_ports);
Ruleset host_subnet_set(const Topology& topology);

}  // namespace shoal::network
