#include "plan/allocator/subnets.hpp"

#include <algorithm>

namespace shoal::plan {
namespace {

// Subnets that do not overlap, each with its network's name.
using Taken = std::map<Cidr, std::string_view>;

const Taken::value_type* overlap(const Taken& taken, Cidr subnet) {
  auto after = taken.upper_bound(Cidr{subnet.last(), 32});
  if (after == taken.begin()) return nullptr;
  return (--after)->first.overlaps(subnet) ? &*after : nullptr;
}

Result<Cidr> lowest_free_subnet(const Cluster& cluster, const Taken& taken) {
  for (const Cidr pool : cluster.address_pools) {
    for (Cidr candidate{pool.first(), cluster.subnet_size};;) {
      const auto* conflict = overlap(taken, candidate);
      if (conflict == nullptr) return candidate;
      const Ipv4 last = std::max(candidate.last(), conflict->first.last());
      if (last >= pool.last()) break;
      candidate.address = last + 1;
    }
  }
  return fail(ErrorKind::invalid,
              "could not find an available, non-overlapping IPv4 address pool among the defaults to assign to the "
              "network; remove a network, or give --subnet");
}

Result<Cidr> best_free_subnet(const Cluster& cluster, const Taken& taken, std::vector<Cidr> to_avoid) {
  for (const auto& [subnet, name] : taken) to_avoid.push_back(subnet);
  Taken unwanted;
  for (const Cidr range : outermost(std::move(to_avoid))) unwanted.emplace(range, "");
  const auto clear = lowest_free_subnet(cluster, unwanted);
  return clear ? clear : lowest_free_subnet(cluster, taken);
}

Result<Ipv4> first_address(const IpamRange& range) {
  const Cidr span = range.range.value_or(*range.subnet);
  for (Ipv4 address = span.first(); address <= span.last(); address = address + 1) {
    if (is_allocatable(range, address)) return address;
  }
  return fail(ErrorKind::invalid, "range {} has no address left for a gateway; widen it, or give --gateway", span);
}

}  // namespace

Result<std::vector<IpamRange>> choose_ranges(const Cluster& cluster, const Table<Network>& networks,
                                             std::vector<IpamRange> ranges, const std::vector<Cidr>& to_avoid) {
  Taken taken;
  for (const auto& [id, network] : networks) {
    for (const IpamRange& range : network->ranges) taken.emplace(*range.subnet, network->spec.name);
  }
  if (ranges.empty()) ranges.emplace_back();
  for (IpamRange& range : ranges) {
    const auto subnet = range.subnet ? range.subnet->subnet() : best_free_subnet(cluster, taken, to_avoid);
    if (!subnet) return propagate(subnet);
    if (const auto* other = overlap(taken, *subnet)) {
      return fail(ErrorKind::forbidden,
                  "Pool overlaps with other one on this address space: {} meets {} ({}); choose another subnet",
                  *subnet, other->first, other->second);
    }
    taken.emplace(*subnet, "this network");
    range.subnet = *subnet;
    if (range.gateway) continue;
    const auto gateway = first_address(range);
    if (!gateway) return propagate(gateway);
    range.gateway = *gateway;
  }
  return ranges;
}

std::vector<Cidr> ranges_of_nodes(const Snapshot& snapshot) {
  std::vector<Cidr> ranges;
  for (const auto& [id, node] : snapshot.all<Node>())
    std::ranges::copy(node->network_info.ranges, std::back_inserter(ranges));
  return ranges;
}

Findings find_overlaps(const Snapshot& snapshot, const Network& network) {
  Findings findings;
  for (const IpamRange& range : network.ranges) {
    for (const auto& [id, node] : snapshot.all<Node>()) {
      const auto met =
          std::ranges::find_if(node->network_info.ranges, [&](Cidr own) { return own.overlaps(*range.subnet); });
      if (met == node->network_info.ranges.end()) continue;
      findings.push_back({node->description.hostname, "network " + network.spec.name,
                          fmt::format("the subnet {} overlaps the host's {}, so tasks may not reach machines there",
                                      *range.subnet, *met),
                          "create the network with another --subnet"});
    }
  }
  return findings;
}

bool is_allocatable(const IpamRange& range, Ipv4 address) {
  const Cidr subnet = *range.subnet;
  const auto reserves_it = [address](const auto& entry) { return entry.second == address; };
  return address > subnet.first() && address < subnet.last() && range.range.value_or(subnet).contains(address) &&
         address != range.gateway && std::ranges::none_of(range.reserved, reserves_it);
}

}  // namespace shoal::plan
