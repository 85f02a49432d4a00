#include "network/linux/router/stale_flows.hpp"

#include <algorithm>

#include "network/linux/router/addressing.hpp"

namespace shoal::network {

bool Backends::may_leave_stale_flows(const Backends& earlier) const {
  return !std::ranges::includes(present, earlier.present) || !std::ranges::includes(serving, earlier.serving) ||
         !std::ranges::includes(earlier.forwarded, forwarded);
}

Backends backends_of(const Topology& topology) {
  Backends backends;
  for (const auto& [id, endpoint] : topology.endpoints) {
    for (const Interface& interface : endpoint->interfaces) {
      backends.present.insert(interface.address.address);
      if (endpoint->serving)
        (is_backend(*endpoint, topology) ? backends.serving : backends.silent).insert(interface.address.address);
    }
  }
  for (const auto& [id, load_balancer] : topology.load_balancers) {
    for (const Frontend& frontend : load_balancer->frontends)
      backends.forwarded.insert(frontend.forwards.begin(), frontend.forwards.end());
  }
  return backends;
}

bool is_stale_in_router(const Flow& flow, const Backends& backends) {
  const bool is_load_balanced = flow.server != flow.destination || backends.forwarded.contains(flow.destination);
  const bool is_for_gateway = flow.server == resolver_address || flow.server == host_address;
  if (!is_load_balanced || is_for_gateway || flow.is_time_wait) return false;
  if (flow.protocol == Protocol::udp) return !backends.serving.contains(flow.server);
  // An unanswered connection is deleted, so that the client's next SYN is balanced to a task that can answer.
  return !backends.present.contains(flow.server) || (!flow.has_seen_reply && backends.silent.contains(flow.server));
}

bool is_stale_in_host(const Flow& flow, const UdpEntries& changed) {
  const auto entries = changed.find(flow.port);
  if (flow.protocol != Protocol::udp || entries == changed.end()) return false;
  const auto entry = std::ranges::find_if(entries->second, [&flow](const UdpEntry& each) {
    return each.access.listens_on(IpRange::of(flow.destination)) && each.access.admits(IpRange::of(flow.client));
  });
  if (flow.server == router_address) return entry == entries->second.end() || entry->entry_port != flow.server_port;
  return !entries->second.empty() && flow.server == flow.destination && flow.reply_destination == flow.client;
}

}  // namespace shoal::network
