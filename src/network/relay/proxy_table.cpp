#include "network/relay/proxy_table.hpp"

namespace shoal::network {

ProxyTable::ProxyTable(Ptr<Topology> topology, NatAddressMap places)
    : flow_policy_(topology), places_(std::move(places)), published_(publications(*topology)) {
  for (const auto& [id, endpoint] : topology->endpoints) {
    if (const auto place = places_.of_task(id)) clients_.emplace(*place, endpoint.get());
    for (const Interface& interface : endpoint->interfaces)
      add_aim(interface.address.address, interface.network, {endpoint.get()});
  }
  auto serving = serving_endpoints(*topology);
  for (const auto& [id, load_balancer] : topology->load_balancers) {
    for (const Frontend& frontend : load_balancer->frontends) {
      if (frontend.vip) add_aim(*frontend.vip, frontend.network, serving[id]);
    }
  }
}

void ProxyTable::add_aim(Ipv4 overlay_address, const NetworkId& network, const std::vector<const Endpoint*>& servers) {
  const auto alias = places_.alias_for(overlay_address);
  if (!alias) return;
  Aim& aim = aims_[*alias] = {network, servers};
  for (const Endpoint* server : servers) {
    for (const PortConfig& port : server->known_ports) {
      if (port.protocol != Protocol::sctp && port.target != 0) aim.ports.insert({port.protocol, port.target});
    }
  }
}

std::set<ListenAddress> ProxyTable::doors(const std::set<Ipv4>& own_addresses) const {
  std::set<ListenAddress> doors;
  for (const auto& [port, publication] : published_) {
    for (const Ipv4 address : own_addresses) {
      // Under Wine, a UDP port on loopback is that port everywhere.
      if (port.protocol == Protocol::tcp || !address.is_loopback()) doors.insert({address, port});
    }
  }
  for (const auto& [alias, aim] : aims_) {
    for (const Port port : aim.ports) doors.insert({alias, port});
  }
  return doors;
}

std::vector<Destination> ProxyTable::destinations(const ListenAddress& door, Ipv4 client) const {
  const Topology& topology = flow_policy_.topology();
  std::vector<Destination> all;
  if (!aliases_of(places_.subnet).contains(door.address)) {
    const auto publication = published_.find(door.port);
    if (publication == published_.end()) return all;
    for (const auto& [server, address, port] : publication->second.targets)
      all.push_back({server->id, server->node, {door.port.protocol, std::nullopt, address, port}});
    return all;
  }
  const auto aim = aims_.find(door.address);
  const auto asker = clients_.find(client);
  if (aim == aims_.end() || asker == clients_.end()) return all;
  const Interface* from = interface_on(*asker->second, aim->second.network, topology);
  if (from == nullptr) return all;
  for (const Endpoint* server : aim->second.servers) {
    if (const Interface* to = interface_on(*server, aim->second.network, topology))
      all.push_back({server->id,
                     server->node,
                     {door.port.protocol, from->address.address, to->address.address, door.port.number}});
  }
  return all;
}

}  // namespace shoal::network
