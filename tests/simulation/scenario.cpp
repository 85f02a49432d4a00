#include "simulation/scenario.hpp"

namespace shoal::simulation {
namespace {

// Above the longest that Shoal waits for anything on purpose.
constexpr Duration convergence_timeout = 6min;

}  // namespace

Scenario::Scenario(std::size_t size, std::string scratch) : cluster(size, std::move(scratch), checks) {
  checks.watch(cluster, workload);
  for (Machine& machine : cluster.machines) machine.engine.has_live_restore = one_in(2);
}

void Scenario::mix_releases() {
  cluster.has_mixed_releases = true;
  workload.uses_volumes = false;  // The old release does not keep a replica with its data.
  for (Machine& machine : cluster.machines) {
    machine.host.runs_old_release = !one_in(3);
    if (machine.host.runs_old_release) log::info("scenario: {} runs the old release", machine.host.name);
  }
}

Async<> Scenario::inject_fault(Machine& machine, Fault fault, Duration length) {
  if (fault != Fault::clock_stepped) checks.has_seen_faults = true;
  if (fault == Fault::clock_stepped) has_stepped_a_clock = true;
  return suffer(machine, fault, length);
}

Async<> Scenario::run_chaos_phase(std::vector<Async<>> sources) {
  const io::Job user{workload.keep_changing()};
  io::JobGroup running;
  for (Async<>& source : sources) running.spawn(std::move(source));
  while (running.size() > 0) co_await io::sleep_for(1s);
  log::info("scenario: the faults are over");
}

Async<> Scenario::until_converged() const {
  return eventually(convergence_timeout, std::bind_front(find_unconverged, std::cref(cluster)));
}

Async<> Scenario::remove_everything() {
  for (Machine& machine : cluster.machines) {
    machine.host.clock_error = {};
    if (!machine.host.runs_old_release) continue;
    co_await inject_fault(machine, Fault::daemon_upgraded, 100ms);
    co_await io::sleep_for(5s);
    co_await administrator.until_nodes_are_well();
  }
  log::info("scenario: removing everything");
  co_await workload.remove_all();
  auto emptied = eventually(1min, std::bind_front(find_leftover, std::cref(cluster)));
  co_await emptied;
  for (Machine& machine : cluster.machines) machine.engine.remove_volumes();
  co_await io::sleep_for(2s);
  const std::vector<Machine*> managers = cluster.running_managers();
  auto diagnosis = co_await any_of(managers)->diagnose();
  const Findings findings = must(std::move(diagnosis)).findings;
  for (const Finding& finding : findings)
    violation(fmt::format("the doctor finds {} on {}: {}", finding.subject, finding.node, finding.cause));
}

}  // namespace shoal::simulation
