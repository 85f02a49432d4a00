// The services that lack a virtual IP because a network is full. Each freed address wakes one of them, not all.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal::plan {

class VirtualIpWaiters {
 public:
  // To be called when the service has changed or gone, and when a group of its networks has changed.
  void update(const Snapshot& snapshot, const ServiceId& id);
  // For each network that has an address to give, the next service that waits for one there.
  std::vector<ServiceId> ready(const Snapshot& snapshot) const;

 private:
  MultiIndex<NetworkId, ServiceId> waiting_;
  std::map<ServiceId, std::vector<NetworkId>> lacked_by_;
};

// The services whose virtual IPs the change may add to or remove from, as each has one on every network of a group.
std::set<ServiceId> services_affected_by(const Snapshot& snapshot, const Change<Network>& change);

}  // namespace shoal::plan
