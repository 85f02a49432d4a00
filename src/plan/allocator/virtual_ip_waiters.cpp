#include "plan/allocator/virtual_ip_waiters.hpp"

#include "plan/allocator/ipam.hpp"

namespace shoal::plan {

void VirtualIpWaiters::update(const Snapshot& snapshot, const ServiceId& id) {
  if (const auto earlier = lacked_by_.extract(id)) {
    for (const NetworkId& network : earlier.mapped()) waiting_.set(network, id, false);
  }
  const Service* service = snapshot.find(id);
  // A retired service takes no address, and would block the rest.
  if (service == nullptr || service->is_retired) return;
  for (const Network* network : networks_lacking_virtual_ip(snapshot, *service)) {
    waiting_.set(network->id, id, true);
    lacked_by_[id].push_back(network->id);
  }
}

std::vector<ServiceId> VirtualIpWaiters::ready(const Snapshot& snapshot) const {
  std::vector<ServiceId> services;
  for (const auto& [id, waiters] : waiting_.groups()) {
    const Network* network = snapshot.find(id);
    if (network != nullptr && has_free_address(snapshot, *network)) services.push_back(*waiters.begin());
  }
  return services;
}

std::set<ServiceId> services_affected_by(const Snapshot& snapshot, const Change<Network>& change) {
  const NetworkIndex& index = snapshot.network_index();
  std::set<ServiceId> services = index.services_on(change.latest().id);
  for (const NetworkId& member : index.in_group(network_group_of(change.latest())))
    services.insert(index.services_on(member).begin(), index.services_on(member).end());
  return services;
}

}  // namespace shoal::plan
