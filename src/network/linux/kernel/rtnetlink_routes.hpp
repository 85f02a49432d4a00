// Routes, neighbours, VXLAN forwarding entries and policy routing rules, over rtnetlink.
#pragma once

#include "network/linux/kernel/netlink.hpp"
#include "network/linux/router/route_plan.hpp"

namespace shoal::network {

[[nodiscard]] Result<Routing> read_routing(netlink::Socket& socket);

// The destinations of the unicast routes in all tables. Works in any namespace.
[[nodiscard]] Result<std::vector<Cidr>> list_routed_ranges(netlink::Socket& socket);

// Puts what `present` lacks, then removes what only it has. An entry whose link has just gone is no failure.
[[nodiscard]] Result<> change_routing(netlink::Socket& socket, const Routing& present, const Routing& wanted);

// Whether the address is one of this namespace's own, or has a route other than the default one.
bool has_specific_route(netlink::Socket& socket, Ipv4 address);

// The link and the source address of a packet that this namespace sends to the destination.
[[nodiscard]] Result<Routing::NextHop> look_up_route(netlink::Socket& socket, Ipv4 destination);

// The gateway of the route that a packet between these addresses takes. None if the route has no gateway.
[[nodiscard]] Result<std::optional<Ipv4>> look_up_gateway(netlink::Socket& socket, Ipv4 source, Ipv4 destination);

}  // namespace shoal::network
