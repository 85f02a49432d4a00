// Shoal's eBPF filters on the ingress side of links, over rtnetlink. Other filters there are left alone.
#pragma once

#include "network/linux/kernel/netlink.hpp"
#include "network/linux/router/route_plan.hpp"

namespace shoal::network {

// Where a filter is: on one link, or in a block, which several links share.
struct IngressHook {
  LinkIndex link = 0;
  std::uint32_t block = 0;
};

// The links that have a qdisc for ingress filters, each with its shared block or zero.
[[nodiscard]] Result<std::map<LinkIndex, std::uint32_t>> list_ingress_qdiscs(netlink::Socket& socket);
// With a block, the link's filters are those of that block from then on.
[[nodiscard]] Result<> add_ingress_qdisc(netlink::Socket& socket, LinkIndex link, std::uint32_t block = 0);

// The ID of the filter's program, or zero if there is no filter.
[[nodiscard]] Result<std::uint32_t> find_filter(netlink::Socket& socket, IngressHook hook);
// Replaces an earlier filter atomically. `program` is a descriptor.
[[nodiscard]] Result<> set_filter(netlink::Socket& socket, IngressHook hook, int program);
[[nodiscard]] Result<> delete_filter(netlink::Socket& socket, IngressHook hook);

}  // namespace shoal::network
