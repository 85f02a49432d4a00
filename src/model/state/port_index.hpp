// Finds who publishes a port, and the next port that nobody does, without a search of all services.
#pragma once

#include "model/state/batch.hpp"
#include "model/state/multi_index.hpp"
#include "model/state/node_load.hpp"
#include "model/state/range_set.hpp"

namespace shoal {

// Deleted services are listed for as long as they are stored.
class PortIndex {
 public:
  void enter(const Change<Service>& change);
  void enter(const Change<Task>& change);

  // The services that have the port, in that mode, in `Service::ports`.
  const std::set<ServiceId>& publishers(PortKey port, PublishMode mode) const;
  // The services with tasks that hold it as a host port on any node, also while they stop. They may have been removed.
  std::vector<ServiceId> holders(PortKey port) const;
  // The lowest number from this port's on, in the same protocol, with no publisher or holder. It may exceed 65535.
  std::uint32_t next_unused(PortKey port) const;

 private:
  void set_ports(const Service& service, bool is_present);
  void count_ports(const Task& task, int step);
  void refresh(PortKey port);

  MultiIndex<PortKey, ServiceId> in_ingress_mode_;
  MultiIndex<PortKey, ServiceId> in_host_mode_;
  std::map<PortKey, std::map<ServiceId, std::int64_t>> holding_tasks_;
  std::map<Protocol, RangeSet> used_;
};

}  // namespace shoal
