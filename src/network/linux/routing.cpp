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
  routing.routes[{main_table, {router}}] = hop;  // For probes.
  // Replies that are marked with the peer's number go back to it, whatever their destination.
  const std::uint32_t table = first_peer_table + peer.number;
  routing.tables[{peer.number}] = table;
  routing.routes[{table, everywhere}] = hop;
  return hop;
}

std::string describe(const Routing::Destination& destination) {
  return fmt::format("route to {} in table {}", destination.range, destination.table);
}
std::string describe(const Routing::Neighbour& neighbour) { return fmt::format("neighbour {}", neighbour.address); }
std::string describe(const Routing::TunnelEnd& end) { return fmt::format("tunnel path to {}", address_in(end.mac)); }
std::string describe(Routing::Mark mark) { return fmt::format("routing rule for mark {}", mark.value); }

template <class Table>
void add_differences(std::vector<std::string>& differences, const Table& present, const Table& wanted) {
  for (const auto& [key, value] : wanted) {
    const auto found = present.find(key);
    if (found != present.end() && found->second == value) continue;
    differences.push_back(
        fmt::format("the router's {} is {}", describe(key), found == present.end() ? "missing" : "wrong"));
  }
  for (const auto& [key, value] : present) {
    if (!wanted.contains(key)) differences.push_back(fmt::format("the router's {} should not be there", describe(key)));
  }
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

std::vector<std::string> describe_differences(const Routing& present, const Routing& wanted) {
  std::vector<std::string> differences;
  add_differences(differences, present.routes, wanted.routes);
  add_differences(differences, present.neighbours, wanted.neighbours);
  add_differences(differences, present.paths, wanted.paths);
  add_differences(differences, present.tables, wanted.tables);
  return differences;
}

}  // namespace shoal::network
