#include "network/linux/flows.hpp"

#include <algorithm>

#include "network/linux/layout.hpp"

namespace shoal::network {

bool Backends::includes(const Backends& earlier) const {
  return std::ranges::includes(present, earlier.present) && std::ranges::includes(serving, earlier.serving);
}

Backends backends_of(const Topology& topology) {
  Backends backends;
  for (const auto& [id, endpoint] : topology.endpoints) {
    for (const Interface& interface : endpoint->interfaces) {
      backends.present.insert(interface.address.address);
      if (endpoint->serving) backends.serving.insert(interface.address.address);
    }
  }
  return backends;
}

bool is_stale_in_router(const Flow& flow, const Backends& backends) {
  if (flow.server == flow.asked || flow.server == resolver_address) return false;
  return !(flow.protocol == Protocol::udp ? backends.serving : backends.present).contains(flow.server);
}

bool is_stale_in_host(const Flow& flow, const std::set<Port>& changed, const std::set<Port>& published) {
  const Port port{flow.protocol, flow.port};
  if (flow.protocol != Protocol::udp || !changed.contains(port)) return false;
  if (!published.contains(port)) return flow.server == router_address;
  return flow.server == flow.asked && flow.replies_to == flow.client;
}

bool keeps_busy(const Flow& flow, const Endpoint& endpoint) {
  const auto is_server = [&](const Interface& interface) { return interface.address.address == flow.server; };
  return flow.is_open && (flow.from_peer || flow.server != flow.asked) &&
         std::ranges::any_of(endpoint.interfaces, is_server);
}

}  // namespace shoal::network
