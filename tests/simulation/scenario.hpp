// The scenario of one seed: random changes and faults, one targeted failure, convergence, and the removal of
// everything. A broken invariant ends the process.
#pragma once

#include "simulation/administrator.hpp"
#include "simulation/checks.hpp"
#include "simulation/faults.hpp"

namespace shoal::simulation {

// `scratch` is a directory in memory.
Async<> run_single_manager_scenario(std::string scratch);
Async<> run_failover_scenario(std::string scratch);

// The parts and the steps that both kinds share.
struct Scenario {
  Scenario(std::size_t size, std::string scratch);

  // Puts some of the machines on the old release. To be called before they boot.
  void mix_releases();
  Async<> inject_fault(Machine& machine, Fault fault, Duration length);
  // Runs the sources of faults side by side, and the user with them, until all of the sources have ended.
  Async<> run_chaos_phase(std::vector<Async<>> sources);
  Async<> until_converged() const;
  // Sets all clocks right and upgrades all nodes. After the removal nothing may be left, or found by the doctor.
  Async<> remove_everything();

  Checks checks;
  Cluster cluster;
  Workload workload{cluster};
  Administrator administrator{cluster};
  bool has_stepped_a_clock = false;
};

}  // namespace shoal::simulation
