#include "network/linux/fast_path/nic_stage.hpp"

#include "network/linux/kernel/links.hpp"
#include "network/linux/kernel/rtnetlink_routes.hpp"
#include "network/linux/kernel/traffic_control.hpp"

namespace shoal::network {

Result<> find_nic_routes(netlink::Socket& socket, const Topology& topology, FastPathHost& host) {
  const auto links = list_links(socket);
  if (!links) return propagate(links);
  std::set<LinkIndex> nics;
  for (const Link& link : *links) {
    if (link.name == host_link) {
      host.link = link.index;
    } else if (link.is_ethernet) {
      nics.insert(link.index);
    }
  }
  for (const auto& [peer, path] : topology.paths) {
    if (!path.direct) continue;
    const auto route = look_up_route(socket, path.direct->address);
    if (route && route->source && nics.contains(route->link))
      host.routes[path.direct->address] = {route->link, *route->source};
  }
  return {};
}

NicFilters plan_nic_filters(const FastPathHost& host, const Programs& programs) {
  NicFilters filters;
  for (const auto& [peer, route] : host.routes) filters[route.nic] = &programs.from_nic();
  if (!filters.empty()) filters[host.link] = &programs.to_nic();
  return filters;
}

Result<> sync_nic_filters(netlink::Socket& socket, const NicFilters& wanted) {
  auto qdiscs = list_ingress_qdiscs(socket);
  if (!qdiscs && wanted.empty()) return {};  // A kernel without traffic control has no filters to remove.
  if (!qdiscs) return propagate(qdiscs);
  for (const auto& [link, program] : wanted) {
    if (!qdiscs->try_emplace(link).second) continue;
    if (auto added = add_ingress_qdisc(socket, link); !added) return added;
  }
  for (const auto& [link, block] : *qdiscs) {
    const auto present = find_filter(socket, {link});
    if (!present) return propagate(present);
    const auto filter = wanted.find(link);
    Result<> done;
    if (filter == wanted.end() && *present != 0) done = delete_filter(socket, {link});
    if (filter != wanted.end() && *present != filter->second->id)
      done = set_filter(socket, {link}, filter->second->descriptor.get());
    if (!done) return done;
  }
  return {};
}

}  // namespace shoal::network
