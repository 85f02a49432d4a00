#include "network/linux/router/route_plan.hpp"

#include "network/relay/flow_policy.hpp"

namespace shoal::network {
namespace {

constexpr Cidr default_route{{}, 0};
constexpr std::uint32_t first_mark_table = 1000;

// Neighbours are permanent, so nothing waits for ARP and nothing is ever broadcast.
Routing::NextHop add_gateway(Routing& routing, LinkIndex link, Ipv4 gateway) {
  routing.neighbours[{link, gateway}] = mac_of(gateway);
  return {link, gateway};
}

// A packet with the mark takes that next hop, whatever its destination.
void add_table(Routing& routing, std::uint32_t mark, const Routing::NextHop& hop) {
  routing.tables[{mark}] = first_mark_table + mark;
  routing.routes[{first_mark_table + mark, default_route}] = hop;
}

struct Hops {
  std::optional<Routing::NextHop> preferred;
  std::optional<Routing::NextHop> encrypted;
};

Hops add_peer(Routing& routing, const RouterLinks& links, const Peer& peer, const Path& path, std::uint32_t link_mtu) {
  const Ipv4 router = node_address(peer.number);
  const auto add_tunnel_hop = [&](LinkIndex link, Ipv4 end, std::uint32_t mtu) {
    Routing::NextHop hop = add_gateway(routing, link, router);
    if (mtu - vxlan_overhead < link_mtu) hop.mtu = mtu - vxlan_overhead;
    routing.paths[{link, mac_of(router)}] = routing.paths[{link, switch_mac(peer.number)}] = end;
    return hop;
  };
  Hops hops;
  if (tunnel_for(path, links, true)) {
    const Ipv4 end = path.encrypted->is_via_hub ? hub_address(peer.number) : tunnel_address(peer.number);
    hops.preferred = hops.encrypted = add_tunnel_hop(*links.encrypted, end, path.encrypted->mtu);
  }
  if (path.direct && links.tunnel)
    hops.preferred = add_tunnel_hop(*links.tunnel, path.direct->address, path.direct->mtu);
  if (!hops.preferred) return hops;

  routing.routes[{main_table, {router}}] = *hops.preferred;  // For probes.
  add_table(routing, default_mark(peer.number), *hops.preferred);
  // A peer may send by WireGuard a moment before this node does. The filter stops what must not go back in plain text.
  if (links.encrypted) add_table(routing, encrypted_mark(peer.number), hops.encrypted.value_or(*hops.preferred));
  return hops;
}

void add_wireguard_routes(Routing& routing, LinkIndex link, NodeNumber self) {
  routing.routes[{main_table, tunnel_addresses}] = {.link = link, .source = tunnel_address(self)};
  routing.routes[{main_table, hub_addresses}] = {.link = link, .source = hub_address(self)};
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

std::optional<LinkIndex> tunnel_for(const Path& path, const RouterLinks& links, bool must_encrypt) {
  if (!must_encrypt && path.direct && links.tunnel) return links.tunnel;
  return path.encrypted && links.wireguard ? links.encrypted : std::nullopt;
}

void add_task_route(Routing& routing, Ipv4 task, LinkIndex link) {
  routing.neighbours[{link, task}] = mac_of(task);
  routing.routes[{main_table, {task}}] = {link};
}

Routing plan_routing(const Topology& topology, const RouterLinks& links) {
  Routing routing;
  const Routing::NextHop to_host = add_gateway(routing, links.uplink, host_address);
  routing.routes[{main_table, default_route}] = to_host;
  add_table(routing, outside_mark, to_host);

  if (links.wireguard) add_wireguard_routes(routing, *links.wireguard, own_number(topology));

  std::map<NodeId, Hops> hops;
  const std::uint32_t link_mtu = tunnel_mtu(topology);
  for (const Peer* peer : remote_peers(topology))
    hops[peer->id] = add_peer(routing, links, *peer, path_to(peer->id, topology), link_mtu);
  for (const auto& [id, endpoint] : topology.endpoints) {
    const Hops& to_node = hops[endpoint->node];
    for (const Interface& interface : endpoint->interfaces) {
      const Ipv4 address = interface.address.address;
      if (is_on_relay_node(*endpoint, topology)) {
        routing.routes[{main_table, {address}}] = {.link = loopback_link, .is_local = true};
      } else if (const auto& hop = interface.encrypted ? to_node.encrypted : to_node.preferred) {
        routing.routes[{main_table, {address}}] = *hop;
      } else if (is_local(*endpoint, topology) && links.tasks.contains(address)) {
        const LinkIndex link = links.tasks.at(address);
        add_task_route(routing, address, link);
        if (endpoint->may_forward) add_table(routing, forwarder_mark(address), add_gateway(routing, link, address));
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
