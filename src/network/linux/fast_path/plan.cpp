#include "network/linux/fast_path/plan.hpp"

#include <arpa/inet.h>

#include <algorithm>

namespace shoal::network {
namespace {

bpf::hop make_hop(bpf::link_kind kind, LinkIndex link, std::uint32_t mtu, const Mac& source, const Mac& destination) {
  bpf::hop hop{.link = static_cast<__u32>(link), .kind = static_cast<__u16>(kind), .mtu = static_cast<__u16>(mtu)};
  std::ranges::copy(source.bytes, hop.source_mac);
  std::ranges::copy(destination.bytes, hop.destination_mac);
  return hop;
}

// Turns the router's routes into hops, so that both paths send a packet the same way.
class HopPlanner {
 public:
  HopPlanner(const Topology& topology, const RouterLinks& links, const FastPathHost& host)
      : routing_(plan_routing(topology, links)),
        links_(links),
        host_(host),
        own_mac_(mac_of(node_address(own_number(topology)))) {}

  bpf::hop to_member(Ipv4 address) const {
    const auto route = routing_.routes.find({main_table, {address}});
    if (route == routing_.routes.end() || route->second.is_local) return {};
    return route->second.gateway ? to_gateway(route->second) : hop_to_task(address, links_);
  }

  MapEntries<__u32, bpf::hop> by_mark() const {
    MapEntries<__u32, bpf::hop> hops;
    for (const auto& [mark, table] : routing_.tables) {
      const bpf::hop hop = to_gateway(routing_.routes.at({table, {{}, 0}}));
      if (hop.kind != bpf::no_link) hops[mark.value] = hop;
    }
    return hops;
  }

 private:
  // Leads nowhere if the gateway is a task.
  bpf::hop to_gateway(const Routing::NextHop& route) const {
    const std::uint32_t mtu = route.mtu != 0 ? route.mtu : links_.mtus.at(route.link);
    const Mac gateway = mac_of(*route.gateway);
    if (route.link == links_.uplink) return make_hop(bpf::host_link, route.link, mtu, mac_of(router_address), gateway);
    if (route.link == links_.encrypted) return make_hop(bpf::encrypted_tunnel, route.link, mtu, own_mac_, gateway);
    if (route.link != links_.tunnel) return {};
    bpf::hop hop = make_hop(bpf::plain_tunnel, route.link, mtu, own_mac_, gateway);
    const Ipv4 peer = routing_.paths.at({route.link, gateway});
    if (const auto found = host_.routes.find(peer); found != host_.routes.end()) {
      hop.underlay = {static_cast<__u32>(found->second.nic), to_network_order(found->second.source),
                      to_network_order(peer)};
    }
    return hop;
  }

  const Routing routing_;
  const RouterLinks& links_;
  const FastPathHost& host_;
  const Mac own_mac_;
};

// The others need a next hop, the relay's gateway, or source NAT between the subnets of a group.
bool is_fast(const Member& member) {
  return !member.is_forwarder && !member.is_on_relay_node && !member.is_in_wider_group;
}

void add_members(FastPathPlan& plan, const Policy& policy, const HopPlanner& hops) {
  for (const auto& [address, member] : policy.members) {
    plan.members[to_network_order(address)] = {.hop = hops.to_member(address),
                                               .network = member.network,
                                               .service = member.service.value_or(0),
                                               .encrypted_port_route = member.encrypted_port_route.value_or(0),
                                               .is_fast = is_fast(member),
                                               .is_open_to_network = member.is_open_to_network,
                                               .is_encrypted = member.is_encrypted,
                                               .has_encrypted_ports = member.encrypted_port_route.has_value()};
    if (member.client_address != ClientAddress::own) continue;
    for (const Port port : member.published) {
      if (port.protocol == Protocol::tcp) plan.published[{to_network_order(address), htons(port.number)}] = 1;
    }
  }
}

void add_frontend(FastPathPlan& plan, bpf::socket_address address, bpf::frontend frontend,
                  const std::vector<PortBackend>& backends) {
  for (const PortBackend& backend : backends)
    plan.backends[{address, frontend.backends++}] = {to_network_order(backend.address), htons(backend.port)};
  plan.frontends[address] = frontend;
}

// A frontend has all of its backends here or none. If the fast path passed only some connections on, nftables would
// balance those again, and the shares would be uneven.
void add_frontends(FastPathPlan& plan, const Policy& policy) {
  for (const auto& [address, vip] : policy.virtual_addresses) {
    const auto takes_tasks = [&](Ipv4 backend) {
      const Member& member = policy.members.at(backend);
      return is_fast(member) && member.is_open_to_network;
    };
    std::vector<PortBackend> backends;
    if (std::ranges::all_of(vip.backends, takes_tasks))
      std::ranges::transform(vip.backends, std::back_inserter(backends), [](Ipv4 one) { return PortBackend{one}; });
    const bpf::frontend frontend{.network = vip.network,
                                 .is_retired = vip.retired_from.has_value(),
                                 .retired_from = vip.retired_from.value_or(0)};
    add_frontend(plan, {to_network_order(address)}, frontend, backends);
  }
  const auto takes_outsiders = [&](PortBackend backend) {
    const Member& member = policy.members.at(backend.address);
    return is_fast(member) && member.client_address == ClientAddress::own;
  };
  for (const auto& [port, backends] : policy.ports) {
    if (port.protocol == Protocol::tcp && std::ranges::all_of(backends, takes_outsiders))
      add_frontend(plan, {to_network_order(router_address), htons(port.number)}, {}, backends);
  }
}

void add_peers(FastPathPlan& plan, const Topology& topology, const FastPathHost& host) {
  for (const Peer* peer : remote_peers(topology)) {
    const Path& path = path_to(peer->id, topology);
    const auto route = path.direct && !peer->fenced ? host.routes.find(path.direct->address) : host.routes.end();
    if (route == host.routes.end()) continue;
    for (const Ipv4 source : path.sources)
      plan.peers[to_network_order(source)] = to_network_order(route->second.source);
  }
}

}  // namespace

__be32 to_network_order(Ipv4 address) { return htonl(address.bits); }

bpf::hop hop_to_task(Ipv4 task, const RouterLinks& links) {
  const auto link = links.tasks.find(task);
  if (link == links.tasks.end()) return {};
  return make_hop(bpf::task_link, link->second, links.mtus.at(link->second), mac_facing(task), mac_of(task));
}

FastPathPlan plan_fast_path(const Topology& topology, const Policy& policy, const RouterLinks& links,
                            const FastPathHost& host) {
  const HopPlanner hops{topology, links, host};
  FastPathPlan plan{.settings = {.uplink = static_cast<__u32>(links.uplink),
                                 .tunnel = static_cast<__u32>(links.tunnel.value_or(0)),
                                 .encrypted_tunnel = static_cast<__u32>(links.encrypted.value_or(0)),
                                 .host_link = static_cast<__u32>(host.link),
                                 .node_address = to_network_order(node_address(own_number(topology))),
                                 .router_address = to_network_order(router_address),
                                 .vxlan_id = htonl(vxlan_id << 8),
                                 .outside_route = outside_mark,
                                 .encrypted_routes = encrypted_mark(0),
                                 .max_raised_ttl = max_raised_ttl,
                                 .vxlan_port = htons(topology.settings.data_path_port),
                                 .first_source_port = first_vxlan_source_port,
                                 .source_ports = vxlan_source_ports,
                                 .encrypts_all = topology.settings.encryption == Encryption::all,
                                 .can_redirect_to_peer = host.can_redirect_to_peer},
                    .routes = hops.by_mark()};
  add_members(plan, policy, hops);
  add_frontends(plan, policy);
  if (links.tunnel) add_peers(plan, topology, host);
  return plan;
}

}  // namespace shoal::network
