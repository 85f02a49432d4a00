#include "network/linux/router/switch_plan.hpp"

#include <algorithm>

#include "network/publishing.hpp"

namespace shoal::network {
namespace {

void add_local_members(SwitchPlan& plan, const Topology& topology, const RouterLinks& links) {
  for (const auto& [id, endpoint] : topology.endpoints) {
    if (!is_local(*endpoint, topology)) continue;
    for (const Interface& interface : endpoint->interfaces) {
      const auto link = links.tasks.find(interface.address.address);
      if (link == links.tasks.end()) continue;
      Segment& segment = plan.segments[interface.network];
      segment.is_encrypted = interface.encrypted || topology.settings.encryption == Encryption::all;
      segment.local[link->first] = {link->second, links.names.at(link->second)};
      const Network* network = find_in(topology.networks, interface.network);
      if (const auto gateway = network != nullptr ? gateway_for(*network, link->first) : std::nullopt)
        segment.gateways.insert(*gateway);
    }
  }
}

// Calls `visit` for each interface, of any node's endpoint, that is on one of the segments.
template <class Visit>
void for_each_member(SwitchPlan& plan, const Topology& topology, Visit visit) {
  for (const auto& [id, endpoint] : topology.endpoints) {
    for (const Interface& interface : endpoint->interfaces) {
      if (const auto segment = plan.segments.find(interface.network); segment != plan.segments.end())
        visit(segment->second, *endpoint, interface);
    }
  }
}

void add_virtual_addresses(SwitchPlan& plan, const Topology& topology) {
  for (const auto& [id, load_balancer] : topology.load_balancers) {
    for (const Frontend& frontend : load_balancer->frontends) {
      const auto segment = plan.segments.find(frontend.network);
      if (segment == plan.segments.end() || segment->second.forwarders.empty()) continue;
      if (frontend.vip) {
        segment->second.vips.insert(*frontend.vip);
        segment->second.allocated.insert(*frontend.vip);
      }
      segment->second.allocated.insert(frontend.forwards.begin(), frontend.forwards.end());
    }
  }
}

// Tasks on the other networks of a group are reached by routing, and may be in the same subnet.
void add_group_members(SwitchPlan& plan, const Topology& topology) {
  for (auto& [network, segment] : plan.segments) {
    if (segment.forwarders.empty()) continue;
    for (const auto& [id, endpoint] : topology.endpoints) {
      if (const Interface* interface = interface_on(*endpoint, network, topology))
        segment.allocated.insert(interface->address.address);
    }
  }
}

}  // namespace

SwitchPlan plan_switching(const Topology& topology, const RouterLinks& links) {
  SwitchPlan plan;
  if (links.tunnel) plan.tunnels.push_back({*links.tunnel, false});
  if (links.encrypted) plan.tunnels.push_back({*links.encrypted, true});
  add_local_members(plan, topology, links);
  if (plan.segments.empty()) return plan;

  std::map<NodeId, NodeNumber> routers;
  for (const Peer* peer : remote_peers(topology)) routers[peer->id] = peer->number;
  for_each_member(plan, topology, [&](Segment& segment, const Endpoint& endpoint, const Interface& interface) {
    if (endpoint.may_forward) segment.forwarders.insert(interface.address.address);
    const auto router = routers.find(endpoint.node);
    if (router == routers.end()) return;
    if (const auto tunnel = tunnel_for(path_to(endpoint.node, topology), links, segment.is_encrypted))
      segment.tunnels[router->second] = *tunnel;
  });
  if (std::ranges::all_of(plan.segments, [](const auto& entry) { return entry.second.forwarders.empty(); }))
    return plan;

  for_each_member(plan, topology, [&](Segment& segment, const Endpoint& endpoint, const Interface& interface) {
    if (segment.forwarders.empty()) return;
    const Ipv4 address = interface.address.address;
    if (const auto router = routers.find(endpoint.node); router != routers.end())
      segment.remote[address] = router->second;
    if (const auto local = segment.local.find(address); local != segment.local.end() && interface.primary)
      local->second.may_misroute_replies = !endpoint.host_ports.empty() || !ingress_targets(endpoint, topology).empty();
  });
  add_group_members(plan, topology);
  add_virtual_addresses(plan, topology);
  return plan;
}

bool concerns(const SwitchPlan& plan, const Topology& changed) {
  const auto is_on_segment = [&](const auto& part) { return plan.segments.contains(part.network); };
  const auto has_forwarders = [](const auto& entry) { return !entry.second.forwarders.empty(); };
  return std::ranges::any_of(plan.segments, has_forwarders) ||
         std::ranges::any_of(changed.endpoints, [&](const auto& entry) {
           return std::ranges::any_of(entry.second->interfaces, is_on_segment);
         });
}

}  // namespace shoal::network
