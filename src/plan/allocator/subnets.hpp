// Gives overlay networks their subnets. No two networks that exist at one time overlap.
#pragma once

#include <functional>

#include "model/finding.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::plan {

// Completes the ranges that a user asked for, or makes one if there are none: the lowest free subnet of the cluster's
// pools where none is named, and the first address as the gateway. It keeps clear of `to_avoid` for as long as the
// pools have room elsewhere.
// A subnet that the user named may overlap the networks for which `may_overlap` is true.
[[nodiscard]] Result<std::vector<IpamRange>> choose_ranges(const Cluster& cluster, const Snapshot& snapshot,
                                                           std::vector<IpamRange> ranges,
                                                           const std::vector<Cidr>& to_avoid,
                                                           const std::function<bool(const Network&)>& may_overlap = {});

// What nodes use for their LANs, VPNs and bridges.
std::vector<Cidr> ranges_of_nodes(const Snapshot& snapshot);
// One for each node that uses a part of the network's subnets.
Findings find_overlaps(const Snapshot& snapshot, const Network& network);

}  // namespace shoal::plan
