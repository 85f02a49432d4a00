// The two recoveries, each with the loss that calls for it: a forced new cluster, and a restore from a backup.
#pragma once

#include "simulation/scenario.hpp"

namespace shoal::simulation {

// Each call needs a cluster without faults.
class Recoveries {
 public:
  explicit Recoveries(Scenario& scenario) : scenario_(scenario), cluster_(scenario.cluster) {}

  Async<> back_up();
  // One recovery, or one of each. Afterwards every machine is in the cluster again. There must be a backup.
  Async<> run_any();

 private:
  using Attempt = std::function<Async<Result<NodeId>>()>;

  Async<> force_new_cluster();
  Async<> restore();
  Async<> let_user_work();
  Async<> disturb_a_worker();
  // The markers in `kept` must not be lost.
  Async<> recover(Machine& survivor, Attempt attempt, std::set<BlobId> kept);
  // Repeats the attempt if the daemon is killed during it.
  Async<> until_new_epoch(Machine& survivor, Attempt attempt) const;

  Scenario& scenario_;
  Cluster& cluster_;
  std::string backup_;
  std::set<BlobId> markers_in_backup_;
};

}  // namespace shoal::simulation
