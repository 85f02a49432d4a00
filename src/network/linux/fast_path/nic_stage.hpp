// The host's side of the fast path's NIC stage: the routes to peers, and the filters on the links that those use.
//
// Every call blocks, and takes a socket of the host's namespace. bpf/vxlan.h has the programs.
#pragma once

#include "network/linux/fast_path/programs.hpp"
#include "network/linux/kernel/netlink.hpp"

namespace shoal::network {

// Fills in the link and the routes. It leaves out peers that are reached by a link other than Ethernet, such as a VPN.
[[nodiscard]] Result<> find_nic_routes(netlink::Socket& socket, const Topology& topology, FastPathHost& host);

// The program that each link of the host is to have.
using NicFilters = std::map<LinkIndex, const Program*>;
NicFilters plan_nic_filters(const FastPathHost& host, const Programs& programs);

// Attaches those, and removes Shoal's filters from all other links.
[[nodiscard]] Result<> sync_nic_filters(netlink::Socket& socket, const NicFilters& wanted);

}  // namespace shoal::network
