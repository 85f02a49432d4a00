#include "plan/allocator/subnets.hpp"

#include <algorithm>

namespace shoal::plan {
namespace {

// The lowest subnet of the cluster's pools that meets neither a network nor `also_taken`.
Result<Cidr> lowest_free_subnet(const Cluster& cluster, const Snapshot& snapshot, const std::vector<Cidr>& also_taken) {
  RangeSet extra;
  for (const Cidr range : also_taken) extra.insert(range.first().bits, range.last().bits);
  const RangeSet& networks = snapshot.network_index().address_space();
  const std::uint64_t size = Cidr{{}, cluster.subnet_size}.size();
  for (const Cidr pool : cluster.address_pools) {
    for (std::uint64_t first = pool.first().bits; first <= pool.last().bits;) {
      const std::uint64_t last = first + size - 1;
      if (!networks.overlaps(first, last) && !extra.overlaps(first, last))
        return Cidr{{static_cast<std::uint32_t>(first)}, cluster.subnet_size};
      const std::uint64_t next = extra.next_free(networks.next_free(last + 1));
      first = (next + size - 1) / size * size;
    }
  }
  return fail(ErrorKind::invalid,
              "could not find an available, non-overlapping IPv4 address pool among the defaults to assign to the "
              "network; remove a network, or give --subnet");
}

Result<Cidr> best_free_subnet(const Cluster& cluster, const Snapshot& snapshot, const std::vector<Cidr>& chosen,
                              std::vector<Cidr> to_avoid) {
  to_avoid.insert(to_avoid.end(), chosen.begin(), chosen.end());
  const auto clear = lowest_free_subnet(cluster, snapshot, to_avoid);
  return clear ? clear : lowest_free_subnet(cluster, snapshot, chosen);
}

Result<> check_no_overlap(const Snapshot& snapshot, Cidr subnet, const std::vector<Cidr>& chosen,
                          const std::function<bool(const Network&)>& may_overlap) {
  const auto refusal = [subnet](Cidr other, std::string_view owner) {
    return fail(ErrorKind::forbidden,
                "Pool overlaps with other one on this address space: {} meets {} ({}); choose another subnet", subnet,
                other, owner);
  };
  for (const auto& [other, id] : snapshot.network_index().overlapping(subnet)) {
    const Network& network = *snapshot.find(id);
    if (!may_overlap || !may_overlap(network)) return refusal(other, network.spec.name);
  }
  const auto own = std::ranges::find_if(chosen, [subnet](Cidr other) { return other.overlaps(subnet); });
  if (own != chosen.end()) return refusal(*own, "this network");
  return {};
}

Result<Ipv4> first_address(const IpamRange& range) {
  const Cidr span = range.range.value_or(*range.subnet);
  for (Ipv4 address = span.first(); address <= span.last(); address = address + 1) {
    if (is_allocatable(range, address)) return address;
  }
  return fail(ErrorKind::invalid, "range {} has no address left for a gateway; widen it, or give --gateway", span);
}

}  // namespace

Result<std::vector<IpamRange>> choose_ranges(const Cluster& cluster, const Snapshot& snapshot,
                                             std::vector<IpamRange> ranges, const std::vector<Cidr>& to_avoid,
                                             const std::function<bool(const Network&)>& may_overlap) {
  std::vector<Cidr> chosen;
  if (ranges.empty()) ranges.emplace_back();
  for (IpamRange& range : ranges) {
    const auto subnet = range.subnet ? range.subnet->subnet() : best_free_subnet(cluster, snapshot, chosen, to_avoid);
    if (!subnet) return propagate(subnet);
    if (const auto clear = check_no_overlap(snapshot, *subnet, chosen, may_overlap); !clear) return propagate(clear);
    chosen.push_back(*subnet);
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

}  // namespace shoal::plan
