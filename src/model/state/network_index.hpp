// Finds networks by their subnets and groups, and what refers to each network, without a search of all objects.
#pragma once

#include "model/state/batch.hpp"
#include "model/state/multi_index.hpp"
#include "model/state/range_set.hpp"

namespace shoal {

// Deleted objects are listed for as long as they are stored.
class NetworkIndex {
 public:
  void enter(const Change<Network>& change);
  void enter(const Change<Service>& change);
  void enter(const Change<TaskTemplate>& change);
  void enter(const Change<Lease>& change);

  // There is one at most.
  const std::set<NetworkId>& ingress() const { return ingress_; }
  const std::set<NetworkId>& encrypted() const { return encrypted_; }
  const std::set<NetworkId>& in_group(const NetworkId& group) const { return by_group_.at(group); }

  // Each subnet that has an address in common with `range`, with its network.
  std::vector<std::pair<Cidr, NetworkId>> overlapping(Cidr range) const;
  // The addresses of all subnets.
  const RangeSet& address_space() const { return address_space_; }

  // The services whose current spec attaches to the network, or that have a virtual IP on it.
  const std::set<ServiceId>& services_on(const NetworkId& network) const { return services_.at(network); }
  const std::set<TaskTemplateId>& task_templates_on(const NetworkId& network) const {
    return task_templates_.at(network);
  }
  const std::set<LeaseId>& leases_on(const NetworkId& network) const { return leases_.at(network); }

 private:
  void set_network(const Network& network, bool is_present);

  std::set<NetworkId> ingress_;
  std::set<NetworkId> encrypted_;
  MultiIndex<NetworkId, NetworkId> by_group_;
  MultiIndex<Cidr, NetworkId> by_subnet_;
  RangeSet address_space_;
  MultiIndex<NetworkId, ServiceId> services_;
  MultiIndex<NetworkId, TaskTemplateId> task_templates_;
  MultiIndex<NetworkId, LeaseId> leases_;
};

}  // namespace shoal
