#include "network/linux/router/topology_delta.hpp"

#include <algorithm>

#include "model/state/table_changes.hpp"
#include "network/publishing.hpp"

namespace shoal::network {
namespace {

bool has_same_nodes_and_networks(const Topology& one, const Topology& other) {
  return one.settings == other.settings && one.silent == other.silent && one.paths == other.paths &&
         changes_between(one.peers, other.peers).empty() && changes_between(one.networks, other.networks).empty();
}

// An ingress port comes before a local task's host port, so the rules for it depend on more than its own service.
bool meets_host_port(const std::set<Port>& ports, const Topology& topology) {
  const auto is_met = [&](const PortConfig& port) { return ports.contains({port.protocol, port.published}); };
  return !ports.empty() && std::ranges::any_of(topology.endpoints, [&](const auto& entry) {
    return std::ranges::any_of(entry.second->host_ports, is_met) && is_local(*entry.second, topology);
  });
}

// The generations of a service have one name, and may have the same virtual IP.
void add_other_generations(std::set<ServiceId>& services, const std::set<std::string_view>& names,
                           const Topology& topology) {
  if (names.empty()) return;
  for (const auto& [id, load_balancer] : topology.load_balancers) {
    if (names.contains(load_balancer->name)) services.insert(id);
  }
}

Topology subset_for_services(const Topology& whole, const std::set<ServiceId>& services) {
  Topology subset{whole.view_version, whole.settings, whole.peers, whole.networks, {}, {}, whole.silent, whole.paths};
  for (const auto& entry : whole.endpoints) {
    if (services.contains(entry.second->service)) subset.endpoints.insert(subset.endpoints.end(), entry);
  }
  for (const ServiceId& id : services) {
    if (const auto load_balancer = whole.load_balancers.find(id); load_balancer != whole.load_balancers.end())
      subset.load_balancers.insert(*load_balancer);
  }
  return subset;
}

}  // namespace

std::optional<TopologyDelta> topology_delta(const Topology& before, const Topology& after) {
  if (!has_same_nodes_and_networks(before, after)) return std::nullopt;
  const Table<Endpoint> endpoints = changes_between(before.endpoints, after.endpoints);
  const Table<LoadBalancer> load_balancers = changes_between(before.load_balancers, after.load_balancers);

  std::set<ServiceId> services;
  for (const auto& [id, fresh] : endpoints) {
    for (const Endpoint* endpoint : {find_in(before.endpoints, id), fresh.get()}) {
      if (endpoint == nullptr) continue;
      if (is_local(*endpoint, after)) return std::nullopt;
      services.insert(endpoint->service);
    }
  }
  std::set<Port> ports;
  std::set<std::string_view> names;
  for (const auto& [id, fresh] : load_balancers) {
    services.insert(id);
    for (const LoadBalancer* load_balancer : {find_in(before.load_balancers, id), fresh.get()}) {
      if (load_balancer == nullptr) continue;
      names.insert(load_balancer->name);
      for (const PortConfig& port : load_balancer->ports) ports.insert({port.protocol, port.published});
    }
  }
  if (meets_host_port(ports, after)) return std::nullopt;
  add_other_generations(services, names, before);
  TopologyDelta delta{subset_for_services(before, services)};
  delta.after = delta.before;
  apply_changes(delta.after.endpoints, endpoints);
  apply_changes(delta.after.load_balancers, load_balancers);
  // The entry port of a restricted port depends on all other ports.
  const auto may_be_an_entry = [](Port port) { return port.number >= first_restricted_entry; };
  if (has_restricted_ports(delta.before) || has_restricted_ports(delta.after) ||
      (std::ranges::any_of(ports, may_be_an_entry) && has_restricted_ports(after)))
    return std::nullopt;
  return delta;
}

}  // namespace shoal::network
