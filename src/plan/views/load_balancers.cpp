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
LoadBalancer claims_of(const Snapshot& snapshot, const Service& service, const ForwardedAddresses& forwarded) {
  LoadBalancer load_balancer{
      .id = service.id, .name = service.spec.name, .source_nat = wants_source_nat(service.spec.labels)};
  for (const NetworkAttachment& attachment : networks_of(service.spec)) {
    const Network* network = snapshot.find(attachment.target);
    if (network == nullptr) continue;
    if (!is_overlay(*network)) {
      // The default route may be that network's, and replies to a client's own address would then go astray.
      load_balancer.source_nat = true;
      load_balancer.keeps_clients_public = !wants_source_nat(service.spec.labels);
      continue;
    }
    for (const Network* member : networks_in_group(*network, snapshot.all<Network>()))
      frontend_on(load_balancer, member->id).aliases = attachment.aliases;
  }
  for (const VirtualIp& vip : service.virtual_ips) {
    Frontend& frontend = frontend_on(load_balancer, vip.network);
    frontend.vip = vip.address.address;
    if (const auto found = forwarded.find({service.id, vip.network}); found != forwarded.end())
      frontend.forwards = found->second;
  }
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

}  // namespace

ForwardedAddresses forwarded_addresses(const Snapshot& snapshot, const std::set<NetworkId>& networks) {
  ForwardedAddresses addresses;
  for (const auto& [id, forward] : snapshot.all<AddressForward>()) {
    if (networks.contains(forward->network))
      addresses[{forward->service, forward->network}].push_back(forward->address);
  }
  return addresses;
}

LoadBalancer load_balancer_of(const Snapshot& snapshot, const Service& service, const ForwardedAddresses& forwarded) {
  LoadBalancer load_balancer = claims_of(snapshot, service, forwarded);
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
    yield_frontends(load_balancer, claims_of(snapshot, *ahead, {}));
  }
  // To clients a deleted service is gone, so any other service may take its ports.
  if (is_deleted(service)) {
    for (const auto& [id, other] : snapshot.all<Service>()) {
      if (other->spec.name != service.spec.name && !is_deleted(*other)) yield_ports(load_balancer, other->ports);
    }
  }
  return load_balancer;
}

}  // namespace shoal::plan
