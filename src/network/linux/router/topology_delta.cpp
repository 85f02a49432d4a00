#include "network/linux/router/topology_delta.hpp"

#include <algorithm>

#include "model/state/table_changes.hpp"
#include "network/publishing.hpp"

namespace shoal::network {
namespace {

bool has_same_nodes_and_networks(const Topology& one, const Topology& other) {
  return one.settings == other.settings && one.silent == other.silent &&
         changes_between(one.peers, other.peers).empty() && changes_between(one.networks, other.networks).empty();
}

LoadBalancer without_forwards(LoadBalancer load_balancer) {
  for (Frontend& frontend : load_balancer.frontends) frontend.forwards.clear();
  return load_balancer;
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
  for (const auto& [id, fresh] : load_balancers) {
    const LoadBalancer* old = find_in(before.load_balancers, id);
    if (old == nullptr || !fresh || without_forwards(*old) != without_forwards(*fresh)) return std::nullopt;
    services.insert(id);
  }
  TopologyDelta delta{subset_for_services(before, services)};
  delta.after = delta.before;
  apply_changes(delta.after.endpoints, endpoints);
  apply_changes(delta.after.load_balancers, load_balancers);
  return delta;
}

}  // namespace shoal::network
