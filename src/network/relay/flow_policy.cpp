#include "network/relay/flow_policy.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "network/publishing.hpp"

namespace shoal::network {
namespace {

bool publishes(const Endpoint& server, const LoadBalancer* load_balancer, const FlowHeader& flow) {
  const auto matches = [&](const PortConfig& port) {
    return port.protocol == flow.protocol && target_port_of(server, port) == flow.port;
  };
  return load_balancer != nullptr && (std::ranges::any_of(load_balancer->ports, matches) ||
                                      std::ranges::any_of(load_balancer->standby_ports, matches));
}

}  // namespace

Fields<FlowHeader> FlowHeader::fields() {
  return {field<&FlowHeader::protocol>("Protocol"), field<&FlowHeader::from>("From"), field<&FlowHeader::to>("To"),
          field<&FlowHeader::port>("Port")};
}

FlowPolicy::FlowPolicy(Ptr<Topology> topology) : topology_(std::move(topology)) {
  for (const auto& [id, endpoint] : topology_->endpoints) {
    for (const Interface& interface : endpoint->interfaces)
      owners_.emplace(interface.address.address, Owner{endpoint.get(), &interface});
  }
}

const Endpoint* FlowPolicy::endpoint_at(Ipv4 address) const {
  const auto found = owners_.find(address);
  return found != owners_.end() ? found->second.endpoint : nullptr;
}

Result<const Endpoint*> FlowPolicy::check(const NodeId& source_node, const FlowHeader& flow) const {
  const Peer* peer = find_in(topology_->peers, source_node);
  if (peer == nullptr || peer->fenced) return fail(ErrorKind::forbidden, "node {} is down", source_node);
  const auto to = owners_.find(flow.to);
  if (to == owners_.end()) return fail(ErrorKind::not_found, "no task has {}", flow.to);
  const auto& [server, at] = to->second;
  if (!flow.from) {
    if (at->primary && publishes(*server, find_in(topology_->load_balancers, server->service), flow)) return server;
    return fail(ErrorKind::forbidden, "{} does not publish {}/{}", flow.to, flow.port, flow.protocol);
  }
  const auto from = owners_.find(*flow.from);
  if (from == owners_.end() || from->second.endpoint->node != source_node)
    return fail(ErrorKind::forbidden, "no task on node {} has {}", source_node, *flow.from);
  if (network_group_of(from->second.interface->network, topology_->networks) !=
          network_group_of(at->network, topology_->networks) ||
      is_closed_to_network(*server, *at, *topology_))
    return fail(ErrorKind::forbidden, "{} and {} share no network", *flow.from, flow.to);
  return server;
}

bool has_relay_nodes(const Topology& topology) {
  return std::ranges::any_of(topology.peers, [](const auto& entry) { return entry.second->is_relay_node; });
}

bool is_on_relay_node(const Endpoint& endpoint, const Topology& topology) {
  const Peer* peer = find_in(topology.peers, endpoint.node);
  return peer != nullptr && peer->is_relay_node;
}

}  // namespace shoal::network
