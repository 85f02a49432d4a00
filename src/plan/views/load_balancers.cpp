#include "plan/views/load_balancers.hpp"

#include <algorithm>

#include "model/validate/labels.hpp"

namespace shoal::plan {
namespace {

Frontend& frontend_on(LoadBalancer& load_balancer, const NetworkId& network) {
  const auto known = std::ranges::find(load_balancer.frontends, network, &Frontend::network);
  return known != load_balancer.frontends.end() ? *known : load_balancer.frontends.emplace_back(Frontend{network});
}

// The load balancer that the service would have if it had no other generations.
LoadBalancer claims_of(const Snapshot& snapshot, const Service& service) {
  LoadBalancer load_balancer{.id = service.id,
                             .name = service.spec.name,
                             .source_nat = wants_source_nat(service.spec.labels),
                             .stack = stack_of(service.spec.labels),
                             .lists_starting_tasks = wants_early_discovery(service.spec.labels)};
  for (const NetworkAttachment& attachment : networks_of(service.spec)) {
    const Network* network = snapshot.find(attachment.target);
    if (network == nullptr) continue;
    if (!is_overlay(*network)) {
      // The default route may be that network's, and replies to a client's own address would then go astray.
      load_balancer.source_nat = true;
      load_balancer.keeps_clients_public = !wants_source_nat(service.spec.labels);
      continue;
    }
    for (const Network* member : networks_in_group(*network, snapshot))
      frontend_on(load_balancer, member->id).aliases = attachment.aliases;
  }
  for (const VirtualIp& vip : service.virtual_ips) frontend_on(load_balancer, vip.network).vip = vip.address.address;
  for (const PortConfig& port : service.ports) {
    if (port.mode == PublishMode::ingress) load_balancer.ports.push_back(port);
  }
  return load_balancer;
}

void yield_ports(LoadBalancer& load_balancer, const std::vector<PortConfig>& to) {
  std::set<PortKey> taken;
  for (const PortConfig& port : to) taken.insert(key_of(port));
  for (const PortConfig& port : std::exchange(load_balancer.ports, {}))
    (taken.contains(key_of(port)) ? load_balancer.standby_ports : load_balancer.ports).push_back(port);
}

void yield_frontends(LoadBalancer& load_balancer, const LoadBalancer& to) {
  std::erase_if(load_balancer.frontends, [&](const Frontend& frontend) {
    return std::ranges::count(to.frontends, frontend.network, &Frontend::network) > 0;
  });
}

void add_forwards(LoadBalancer& load_balancer, const Snapshot& snapshot, const std::set<NetworkId>& joined) {
  for (const AddressForwardId& id : snapshot.forwards_of(load_balancer.id)) {
    const AddressForward& forward = *snapshot.find(id);
    const auto frontend = std::ranges::find(load_balancer.frontends, forward.network, &Frontend::network);
    if (frontend != load_balancer.frontends.end() && frontend->vip && joined.contains(forward.network))
      frontend->forwards.push_back(forward.address);
  }
}

// To clients a deleted service is gone, so any other service may take its ports.
void yield_ports_to_others(LoadBalancer& load_balancer, const Snapshot& snapshot) {
  const auto is_other = [&](const ServiceId& id) {
    const Service* other = find_undeleted(snapshot, id);
    return other != nullptr && other->spec.name != load_balancer.name;
  };
  std::vector<PortConfig> taken;
  for (const PortConfig& port : load_balancer.ports) {
    for (const PublishMode mode : {PublishMode::ingress, PublishMode::host}) {
      if (std::ranges::any_of(snapshot.port_index().publishers(key_of(port), mode), is_other)) taken.push_back(port);
    }
  }
  yield_ports(load_balancer, taken);
}

void separate_restricted_ports(LoadBalancer& load_balancer, const Service& service) {
  auto restricted =
      restricted_ports(service.spec.labels, endpoint_of(service.spec), PublishMode::ingress, service.ports);
  if (restricted.empty()) return;
  std::set<PortKey> published;
  for (const PortConfig& port : load_balancer.ports) published.insert(key_of(port));
  std::vector<PortConfig> withdrawn;
  for (RestrictedPort& entry : restricted) {
    if (!published.contains(key_of(entry.port))) continue;
    withdrawn.push_back(entry.port);
    load_balancer.restricted_ports.push_back(std::move(entry));
  }
  yield_ports(load_balancer, withdrawn);
}

}  // namespace

LoadBalancer load_balancer_of(const Snapshot& snapshot, const Service& service, const std::set<NetworkId>& joined) {
  LoadBalancer load_balancer = claims_of(snapshot, service);
  add_forwards(load_balancer, snapshot, joined);
  if (service.is_retired) {
    load_balancer.frontends.clear();
    load_balancer.standby_ports = std::exchange(load_balancer.ports, {});
    return load_balancer;
  }
  std::vector<const Service*> generations = snapshot.generations_of(service);
  generations.insert(generations.begin(), &serving_generation_of(snapshot, service));
  for (const Service* ahead : generations) {
    if (ahead == &service) break;
    if (ahead->is_retired) continue;
    yield_ports(load_balancer, ahead->ports);
    yield_frontends(load_balancer, claims_of(snapshot, *ahead));
  }
  if (is_deleted(service)) yield_ports_to_others(load_balancer, snapshot);
  separate_restricted_ports(load_balancer, service);
  return load_balancer;
}

std::vector<PortConfig> port_overrides_of(const Service& service, const TaskTemplate& task_template) {
  const std::vector<PortConfig>& own_ports = task_template.endpoint.ports;
  if (own_ports == service.ports) return {};
  std::map<PortKey, std::uint16_t> own_target_of;
  std::set<PortKey> own_targets;
  for (const PortConfig& port : own_ports) {
    own_target_of.emplace(key_of(port), port.target);
    own_targets.insert({port.protocol, port.target});
  }
  std::vector<PortConfig> overrides;
  for (const PortConfig& port : service.ports) {
    if (port.mode != PublishMode::ingress) continue;
    std::uint16_t target = own_targets.contains({port.protocol, port.target}) ? port.target : 0;
    if (const auto own = own_target_of.find(key_of(port)); own != own_target_of.end()) target = own->second;
    if (target != port.target)
      overrides.push_back({.protocol = port.protocol, .target = target, .published = port.published});
  }
  std::ranges::sort(overrides, {}, [](const PortConfig& port) { return key_of(port); });
  return overrides;
}

}  // namespace shoal::plan
