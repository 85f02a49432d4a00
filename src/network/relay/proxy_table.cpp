#include "network/relay/proxy_table.hpp"

namespace shoal::network {

ProxyTable::ProxyTable(Ptr<Topology> topology, NatAddressMap address_map)
    : flow_policy_(topology), address_map_(std::move(address_map)) {
  for (auto& [entry, publication] : publications(*topology)) {
    const Port port = published_port(entry, publication);
    published_.emplace(port, std::move(publication));
  }
  for (const auto& [id, endpoint] : topology->endpoints) {
    if (const auto nat_address = address_map_.of_task(id)) clients_.emplace(*nat_address, endpoint.get());
    for (const Interface& interface : endpoint->interfaces)
      add_alias_target(interface.address.address, interface.network, {endpoint.get()});
  }
  auto serving = serving_endpoints(*topology);
  for (const auto& [id, load_balancer] : topology->load_balancers) {
    for (const Frontend& frontend : load_balancer->frontends) {
      if (frontend.vip) add_alias_target(*frontend.vip, frontend.network, serving[id]);
    }
  }
}

void ProxyTable::add_alias_target(Ipv4 overlay_address, const NetworkId& network,
                                  const std::vector<const Endpoint*>& servers) {
  const auto alias = address_map_.alias_for(overlay_address);
  if (!alias) return;
  AliasTarget& target = alias_targets_[*alias] = {network, servers};
  for (const Endpoint* server : servers) {
    for (const PortConfig& port : server->known_ports) {
      if (port.protocol != Protocol::sctp && port.target != 0) target.ports.insert({port.protocol, port.target});
    }
  }
}

const Publication* ProxyTable::publication_at(const ListenAddress& listen_address) const {
  for (auto [at, end] = published_.equal_range(listen_address.port); at != end; ++at) {
    const auto& restriction = at->second.restriction;
    if (!restriction || restriction->access.listens_on(IpRange::of(listen_address.address))) return &at->second;
  }
  return nullptr;
}

std::set<ListenAddress> ProxyTable::listen_addresses(const std::set<Ipv4>& own_addresses) const {
  std::set<ListenAddress> listen_addresses;
  for (const auto& [port, publication] : published_) {
    for (const Ipv4 address : own_addresses) {
      if (publication_at({address, port}) == nullptr) continue;
      // Under Wine, a UDP port on loopback is that port everywhere.
      if (port.protocol == Protocol::tcp || !address.is_loopback()) listen_addresses.insert({address, port});
    }
  }
  for (const auto& [alias, target] : alias_targets_) {
    for (const Port port : target.ports) listen_addresses.insert({alias, port});
  }
  return listen_addresses;
}

std::vector<Destination> ProxyTable::destinations(const ListenAddress& listen_address, Ipv4 client) const {
  const Topology& topology = flow_policy_.topology();
  std::vector<Destination> all;
  if (!aliases_of(address_map_.subnet).contains(listen_address.address)) {
    const Publication* publication = publication_at(listen_address);
    if (publication == nullptr || !publication->restriction.value_or(Restriction{}).access.admits(IpRange::of(client)))
      return all;
    for (const auto& [server, address, port] : publication->targets)
      all.push_back({server->id, server->node, {listen_address.port.protocol, std::nullopt, address, port}});
    return all;
  }
  const auto target = alias_targets_.find(listen_address.address);
  const auto client_task = clients_.find(client);
  if (target == alias_targets_.end() || client_task == clients_.end()) return all;
  const Interface* from = interface_on(*client_task->second, target->second.network, topology);
  if (from == nullptr) return all;
  for (const Endpoint* server : target->second.servers) {
    if (const Interface* to = interface_on(*server, target->second.network, topology))
      all.push_back(
          {server->id,
           server->node,
           {listen_address.port.protocol, from->address.address, to->address.address, listen_address.port.number}});
  }
  return all;
}

}  // namespace shoal::network
