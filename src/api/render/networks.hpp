// The cluster's networks as `/networks` shows them.
#pragma once

#include <set>

#include "base/json.hpp"
#include "model/state/snapshot.hpp"
#include "model/view/topology.hpp"

namespace shoal::api {

// The network as a list shows it, without containers, peers or services.
Json describe_network(const Network& network, const ClockOffsets& offsets);

// The addresses that a range never gives out: its subnet's first and last, the gateway, and those that the user
// reserved.
std::set<Ipv4> reserved_addresses(const IpamRange& range);

// The nodes that have a task on the network, as far as this node's view tells.
Json describe_peers(const Network& network, const Topology& topology);
// The `Services` member of a verbose inspect, as far as this node's view tells.
Json describe_services(const Network& network, const Topology& topology);
// The `Status` of API 1.52: how full each subnet is.
Json describe_usage(const Network& network, const Snapshot& snapshot);

}  // namespace shoal::api
