// Someone who forms the cluster, changes its nodes' roles, and brings machines back after a recovery.
#pragma once

#include "simulation/cluster.hpp"

namespace shoal::simulation {

class Administrator {
 public:
  explicit Administrator(Cluster& cluster) : cluster_(cluster) {}

  // Boots all machines. The first `managers` become managers.
  Async<> form_cluster(std::size_t managers);

  // Promotes a worker while there are under three managers. Otherwise it promotes or demotes any node. It may fail.
  Async<> change_a_role();

  // These need a cluster without faults.

  // Promotes or demotes nodes until there are three managers, and waits until all nodes are well.
  Async<> restore_three_managers();
  Async<> until_nodes_are_well();
  // Has each machine that a recovery has shut out join again, and removes the records of the nodes that they were.
  Async<> rejoin_lost_machines();

 private:
  Async<> upgrade_if_store_is_newer(Machine& machine) const;
  Async<> join(Machine& machine, NodeRole role);
  Async<Result<CommandResult>> set_role(Machine& machine, NodeRole role);
  std::vector<Machine*> machines_in_role(NodeRole role) const;
  std::string find_unwell_node() const;

  Cluster& cluster_;
};

}  // namespace shoal::simulation
