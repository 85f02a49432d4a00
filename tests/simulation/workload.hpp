// A user who deploys, changes and removes services at random, and remembers what the cluster has promised.
#pragma once

#include "simulation/cluster.hpp"

namespace shoal::simulation {

// The volumes of services that have shoal.failover, and so may start afresh on another node.
inline constexpr std::string_view cache_volume_prefix = "cache-";

class Workload {
 public:
  explicit Workload(Cluster& cluster) : cluster_(cluster) {}

  // Never ends.
  Async<> keep_changing();

  // Creates a config that is never removed. Once that is acknowledged, every later state must have it.
  Async<Result<CommandResult>> write_marker(Machine& manager);
  // Writes markers until `end`, and checks that a read on any manager then shows them.
  Async<> keep_checking_reads(Instant end);
  const std::set<BlobId>& markers() const { return markers_; }
  // For a recovery, which may lose all writes but those markers.
  void forget_all_but(std::set<BlobId> markers);

  // These three need a cluster without faults.
  Async<> make_networks_and_secret();
  // Gives every service a spec that can run, and every node its availability back.
  Async<> make_all_runnable();
  Async<> remove_all();

  // What is wrong with this state, given the writes that were acknowledged. Empty if nothing is.
  std::string find_lost_write(const Snapshot& state) const;

  bool uses_volumes = true;

 private:
  Async<> deploy(std::string name, bool must_run);
  Async<> remove(std::string name);
  // Returns whether no previous generation is left.
  Async<bool> remove_predecessors(std::string name);
  Async<> edit_secret();
  Async<> await_replacements();
  Async<> replace_network();
  Async<> set_availability(NodeId node, Availability availability);
  Async<> write(std::string service, std::string spec_version, Command command);
  Async<Result<CommandResult>> submit(Command command) { return cluster_.submit(std::move(command)); }
  const Snapshot& state() const { return cluster_.state; }

  Cluster& cluster_;
  BlobId secret_;
  int last_spec_version_ = 0;
  int last_marker_ = 0;
  std::set<BlobId> markers_;
  Revision acknowledged_ = 0;  // The newest revision that has an acknowledged write.
  // The spec versions that each service may be at, where "" is none. There are several after a write that got no
  // answer.
  std::map<std::string, std::set<std::string>> possible_;
};

}  // namespace shoal::simulation
