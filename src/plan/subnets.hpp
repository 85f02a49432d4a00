// Gives overlay networks their subnets. No two networks that exist at one time overlap.
#pragma once

#include "model/cluster.hpp"
#include "model/network.hpp"

namespace shoal::plan {

// Completes the ranges that a user asked for, or makes one if there are none: the lowest free subnet of the cluster's
// pools where none is named, and the first address as the gateway.
[[nodiscard]] Result<std::vector<IpamRange>> choose_ranges(const Cluster& cluster, const Table<Network>& networks,
                                                           std::vector<IpamRange> ranges);

// Whether the range may give the address to a task or a service.
bool hands_out(const IpamRange& range, Ipv4 address);

}  // namespace shoal::plan
