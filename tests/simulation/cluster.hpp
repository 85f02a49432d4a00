// The simulated machines, and the newest state that any of their managers has shown.
#pragma once

#include <list>

#include "simulation/machine.hpp"

namespace shoal::simulation {

// Receives the events that the invariants are checked on.
struct ClusterObserver {
  virtual ~ClusterObserver() = default;
  virtual void on_start(const Machine& machine, const Container& container) = 0;
  virtual void on_signal(const Container& container) = 0;
  virtual void on_apply(const Machine& machine) = 0;
  // Comes before the first commit of a new epoch.
  virtual void on_recovery() = 0;
  virtual void on_commit(const Snapshot& state) = 0;
};

struct Cluster {
  // All machines are off, and in no cluster. Their files are real ones in `scratch_dir`.
  Cluster(std::size_t size, std::string scratch_dir, ClusterObserver& checker);
  ~Cluster();

  Machine& first() { return machines.front(); }
  // The machine's record in `state`, or null if it has none.
  const Node* node_of(const Machine& machine) const;
  // As `state` records it. It may be dead. Null if there is none.
  Machine* leader();
  // Those that have a copy of the state at the moment.
  std::vector<Machine*> running_managers();
  // Sends the command to any one of them.
  Async<Result<CommandResult>> submit(Command command);
  // False for a machine that has yet to hear of the latest recovery.
  bool is_in_epoch(const Machine& machine) const;

  // To be called whenever a manager's copy of the state may have changed.
  void note_state(const Machine& manager, const Snapshot& shown);

  const std::string scratch;
  ClusterObserver& observer;
  Snapshot state;
  std::uint64_t epoch = 0;
  bool is_store_rolled_back = false;  // What managers show is then ignored until the next epoch.
  bool has_had_etcd = false;
  bool has_mixed_releases = false;  // At some time. Managers' copies may then differ in the newer fields.
  std::list<Machine> machines;
};

}  // namespace shoal::simulation
