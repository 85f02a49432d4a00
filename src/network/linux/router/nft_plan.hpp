// The nftables rules that a topology calls for, in the router and in the host. Pure.
//
// The rules hardly ever change. Tasks, services and ports are elements of their sets.
#pragma once

#include <set>

#include "network/linux/kernel/nft_ruleset.hpp"
#include "network/linux/router/policy.hpp"
#include "network/linux/router/switch_plan.hpp"

namespace shoal::network {

// Load balancing, isolation of networks, source NAT, and routing of replies. nft_router_rules.cpp has a diagram.
Ruleset router_rules(const Topology& topology, const KernelState& kernel_state, const Policy& policy);

// The router's netdev table: ARP, broadcast, multicast, and next hops.
Ruleset switch_rules(const SwitchPlan& plan);

// Hands published ports to the router, lets its traffic out, guards the tunnel, and diverts probes.
Ruleset host_rules(const Topology& topology, const KernelState& kernel_state);
// The two parts of `host_rules` that a TopologyDelta can change.
Ruleset host_port_set(const std::set<Port>& held_ports);
Ruleset host_subnet_set(const Topology& topology);

}  // namespace shoal::network
