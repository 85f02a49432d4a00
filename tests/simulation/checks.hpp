// The invariants. They are judged by what the fake engines and kernels really hold, not by what Shoal believes.
#pragma once

#include "simulation/workload.hpp"

namespace shoal::simulation {

// The safety invariants, which must hold at every moment.
class Checks final : public ClusterObserver {
 public:
  void watch(const Cluster& cluster, const Workload& workload);

  void on_start(const Machine& machine, const Container& container) override;
  void on_signal(const Container& container) override;
  void on_apply(const Machine& machine) override;
  void on_recovery() override;
  void on_commit(const Snapshot& state) override;

  // Once a fault has been injected, a task may be stopped while a node that is behind still sends to it.
  bool has_seen_faults = false;

 private:
  bool is_dropped_stray(const Machine& machine, const Container& container) const;
  void check_single_holders(const Snapshot& state) const;

  const Cluster* cluster_ = nullptr;
  const Workload* workload_ = nullptr;
  Table<Service> services_;
  std::map<TaskId, Ptr<Task>> tasks_;  // The last that was stored of each, even once it is erased.
  std::map<TaskId, Revision> fenced_at_;
  std::set<NodeId> down_in_recovery_;
  std::map<std::string, const Machine*> writers_;  // By volume: where a container first wrote to it.
};

// The liveness checks, which must pass once faults have ended. Each returns what is still wrong, or "".

// Every service runs as it should, and every kernel's backends and names are exactly the running containers.
std::string find_unconverged(const Cluster& cluster);
// With everything removed, nothing is left in the store, the engines or the kernels.
std::string find_leftover(const Cluster& cluster);

// The containers that run, on any machine.
std::vector<std::pair<const Machine*, const Container*>> running_containers(const Cluster& cluster);

}  // namespace shoal::simulation
