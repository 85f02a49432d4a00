#include "network/relay/flow_policy.hpp"

#include <algorithm>

#include "base/codec.hpp"

namespace shoal::network {
namespace {

bool publishes(const LoadBalancer* load_balancer, const FlowHeader& opening) {
  const auto leads_there = [&](const PortConfig& port) {
    return port.protocol == opening.protocol && port.target == opening.port;
  };
  return load_balancer != nullptr && (std::ranges::any_of(load_balancer->ports, leads_there) ||
                                      std::ranges::any_of(load_balancer->standby_ports, leads_there));
}

}  // namespace

Fields<FlowHeader> FlowHeader::fields() {
  return {field<&FlowHeader::protocol>("Protocol"), field<&FlowHeader::from>("From"), field<&FlowHeader::to>("To"),
          field<&FlowHeader::port>("Port")};
}

FlowPolicy::FlowPolicy(Ptr<Topology> topology) : topology_(std::move(topology)) {
  for (const auto& [id, endpoint] : topology_->endpoints) {
    for (const Interface& interface : endpoint->interfaces)
      holdings_.emplace(interface.address.address, Holding{endpoint.get(), &interface});
  }
}

const Endpoint* FlowPolicy::holder_of(Ipv4 address) const {
  const auto found = holdings_.find(address);
  return found != holdings_.end() ? found->second.endpoint : nullptr;
}

Result<const Endpoint*> FlowPolicy::check(const NodeId& opener, const FlowHeader& opening) const {
  const Peer* peer = find_in(topology_->peers, opener);
  if (peer == nullptr || peer->fenced) return fail(ErrorKind::forbidden, "node {} is down", opener);
  const auto to = holdings_.find(opening.to);
  if (to == holdings_.end()) return fail(ErrorKind::not_found, "no task has {}", opening.to);
  const auto& [server, at] = to->second;
  if (!opening.from) {
    if (at->primary && publishes(find_in(topology_->load_balancers, server->service), opening)) return server;
    return fail(ErrorKind::forbidden, "{} does not publish {}/{}", opening.to, opening.port, opening.protocol);
  }
  const auto from = holdings_.find(*opening.from);
  if (from == holdings_.end() || from->second.endpoint->node != opener)
    return fail(ErrorKind::forbidden, "no task on node {} has {}", opener, *opening.from);
  if (realm_of(from->second.interface->network, topology_->networks) != realm_of(at->network, topology_->networks))
    return fail(ErrorKind::forbidden, "{} and {} share no network", *opening.from, opening.to);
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
