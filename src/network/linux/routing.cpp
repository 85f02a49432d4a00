#include "network/linux/routing.hpp"

#include "network/publishing.hpp"

namespace shoal::network {
namespace {

constexpr Cidr everywhere{{}, 0};
constexpr std::uint32_t first_peer_table = 1000;

// Neighbours are permanent, so nothing waits for ARP and nothing is ever broadcast.
Routing::NextHop add_gateway(Routing& routing, LinkIndex link, Ipv4 gateway) {
  routing.neighbours[{link, gateway}] = mac_of(gateway);
  return {link, gateway};
}

Routing::NextHop add_peer(Routing& routing, LinkIndex tunnel, const Peer& peer) {
  const Ipv4 router = node_address(peer.number);
  const Routing::NextHop hop = add_gateway(routing, tunnel, router);
  routing.paths[{tunnel, mac_of(router)}] = peer.address;
  // Replies that are marked with the peer's number go back to it, whatever their destination.
  const std::uint32_t table = first_peer_table + peer.number;
  routing.tables[{peer.number}] = table;
  routing.routes[{table, everywhere}] = hop;
  return hop;
}

}  // namespace

void add_task_route(Routing& routing, Ipv4 task, LinkIndex link) {
  routing.neighbours[{link, task}] = mac_of(task);
  routing.routes[{main_table, {task}}] = {link};
}

Routing plan_routing(const Topology& topology, const RouterLinks& links) {
  Routing routing;
  routing.routes[{main_table, everywhere}] = add_gateway(routing, links.uplink, host_address);

  std::map<NodeId, Routing::NextHop> hops;
  if (links.tunnel) {
    for (const Peer* peer : remote_peers(topology)) hops[peer->id] = add_peer(routing, *links.tunnel, *peer);
  }
  for (const auto& [id, endpoint] : topology.endpoints) {
    const auto hop = hops.find(endpoint->node);
    for (const Interface& interface : endpoint->interfaces) {
      const Ipv4 address = interface.address.address;
      if (hop != hops.end()) {
        routing.routes[{main_table, {address}}] = hop->second;
      } else if (is_local(*endpoint, topology) && links.tasks.contains(address)) {
        add_task_route(routing, address, links.tasks.at(address));
      }
    }
  }
  return routing;
}

}  // namespace shoal::network
