#include "api/render/networks.hpp"

#include <algorithm>
#include <set>

#include "base/codec.hpp"

namespace shoal::api {
namespace {

const Interface* interface_on(const std::vector<Interface>& interfaces, const NetworkId& network) {
  const auto found = std::ranges::find(interfaces, network, &Interface::network);
  return found != interfaces.end() ? &*found : nullptr;
}

Json describe_tasks(const ServiceId& service, const NetworkId& network, const Topology& topology) {
  Json tasks = Json::Array{};
  for (const auto& [id, endpoint] : topology.endpoints) {
    const Interface* interface = interface_on(endpoint->interfaces, network);
    if (endpoint->service != service || interface == nullptr || !endpoint->serving) continue;
    Json task;
    task.set("Name", endpoint->names.empty() ? to_string(id) : endpoint->names.front());
    task.set("EndpointID", to_string(id));
    task.set("EndpointIP", to_string(interface->address.address));
    if (const Peer* peer = find_in(topology.peers, endpoint->node)) {
      task.edit("Info").set("Host IP", to_string(address_in_use(*peer, topology)));
    }
    tasks.push_back(std::move(task));
  }
  return tasks;
}

// Every address that is not free: those of services, tasks and attached containers, and those that each subnet
// reserves.
std::set<Ipv4> addresses_in_use(const Network& network, const Snapshot& snapshot) {
  std::set<Ipv4> used;
  for (const IpamRange& range : network.ranges) used.merge(reserved_addresses(range));
  for (const ServiceId& id : snapshot.network_index().services_on(network.id)) {
    for (const VirtualIp& vip : snapshot.find(id)->virtual_ips) {
      if (vip.network == network.id) used.insert(vip.address.address);
    }
  }
  for (const auto& [id, task] : snapshot.tasks_in(network.id)) {
    used.insert(interface_on(task->interfaces, network.id)->address.address);
  }
  for (const LeaseId& id : snapshot.network_index().leases_on(network.id)) {
    if (const auto& address = snapshot.find(id)->address) used.insert(address->address);
  }
  return used;
}

}  // namespace

Json describe_network(const Network& network, const ClockOffsets& offsets) {
  const NetworkSpec& spec = network.spec;
  Json ipam;
  ipam.set("Driver", spec.ipam.driver);
  ipam.set("Options", to_json(spec.ipam.options));
  ipam.set("Config", to_json(is_overlay(network) ? network.ranges : spec.ipam.ranges));
  return Json::Object{
      {"Name", spec.name},
      {"Id", to_string(network.id)},
      {"Created", format_timestamp(to_wall_time(offsets, network.meta.created_at))},
      {"Scope", "swarm"},
      {"Driver", spec.driver},
      {"EnableIPv4", spec.enable_ipv4},
      {"EnableIPv6", spec.enable_ipv6},
      {"IPAM", std::move(ipam)},
      {"Internal", spec.internal},
      {"Attachable", spec.attachable},
      {"Ingress", spec.ingress},
      {"ConfigFrom", to_json(spec.config_from.value_or(ConfigSource{}))},
      {"ConfigOnly", false},
      {"Containers", Json::Object{}},
      {"Options", to_json(spec.options)},
      {"Labels", to_json(spec.labels)},
  };
}

std::set<Ipv4> reserved_addresses(const IpamRange& range) {
  std::set<Ipv4> reserved{range.subnet->first(), range.subnet->last()};
  if (range.gateway) reserved.insert(*range.gateway);
  for (const auto& [name, address] : range.reserved) reserved.insert(address);
  return reserved;
}

Json describe_peers(const Network& network, const Topology& topology) {
  std::set<NodeId> nodes;
  for (const auto& [id, endpoint] : topology.endpoints) {
    if (interface_on(endpoint->interfaces, network.id) != nullptr) nodes.insert(endpoint->node);
  }
  Json peers = Json::Array{};
  for (const auto& [id, peer] : topology.peers) {
    if (!network.spec.ingress && !nodes.contains(id)) continue;
    peers.push_back(Json::Object{{"Name", peer->hostname}, {"IP", to_string(address_in_use(*peer, topology))}});
  }
  return peers;
}

Json describe_services(const Network& network, const Topology& topology) {
  Json services = Json::Object{};
  for (const auto& [id, load_balancer] : topology.load_balancers) {
    const auto frontend = std::ranges::find(load_balancer->frontends, network.id, &Frontend::network);
    if (frontend == load_balancer->frontends.end()) continue;
    Json ports = Json::Array{};
    std::vector<PortConfig> published = load_balancer->ports;
    for (const RestrictedPort& restricted : load_balancer->restricted_ports) published.push_back(restricted.port);
    for (const PortConfig& port : published) {
      ports.push_back(fmt::format("Target: {}, Publish: {}", port.target, port.published));
    }
    Json service;
    service.set("VIP", frontend->vip ? to_string(*frontend->vip) : "");
    service.set("Ports", std::move(ports));
    service.set("Tasks", describe_tasks(id, network.id, topology));
    services.set(load_balancer->name, std::move(service));
  }
  return services;
}

Json describe_usage(const Network& network, const Snapshot& snapshot) {
  const std::set<Ipv4> used = addresses_in_use(network, snapshot);
  const auto used_in = [&used](Cidr range) {
    return static_cast<std::uint64_t>(std::distance(used.lower_bound(range.first()), used.upper_bound(range.last())));
  };
  Json status = Json::Object{};
  for (const IpamRange& range : network.ranges) {
    const Cidr pool = range.range.value_or(*range.subnet);
    Json& subnet = status.edit("IPAM").edit("Subnets").edit(to_string(*range.subnet));
    subnet.set("IPsInUse", used_in(*range.subnet));
    subnet.set("DynamicIPsAvailable", pool.size() - used_in(pool));
  }
  return status;
}

}  // namespace shoal::api
