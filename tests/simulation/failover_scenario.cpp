// Three or four machines, of which three end up as managers. Roles change under faults, which mostly strike the leader.
// Then either the cluster is recovered, or one manager fails in a way that has a promised outcome.
#include "simulation/recoveries.hpp"

namespace shoal::simulation {
namespace {

Fault random_manager_fault() {
  return one_of({Fault::daemon_killed, Fault::daemon_killed, Fault::daemon_stopped, Fault::daemon_upgraded,
                 Fault::power_cut, Fault::cut_off, Fault::control_blocked, Fault::slow_link, Fault::paused,
                 Fault::paused, Fault::clock_stepped, Fault::disk_full, Fault::etcd_killed, Fault::task_crashed});
}

class FailoverScenario : Scenario {
 public:
  explicit FailoverScenario(std::string scratch_dir) : Scenario(3 + pick(2), std::move(scratch_dir)) {}

  Async<> run() {
    const bool is_recovered = one_in(2);
    checks.has_seen_faults = true;
    // A slot would wait for the data of a node that the recovery shuts out.
    if (is_recovered) workload.uses_volumes = false;
    if (one_in(4)) mix_releases();
    const std::size_t founding_managers = one_of({1, 3});
    co_await administrator.form_cluster(founding_managers);
    co_await workload.make_networks_and_secret();
    if (is_recovered) co_await recoveries_.back_up();

    const Instant end = true_time() + (one_in(4) ? long_chaos : short_chaos);
    std::vector<Async<>> sources;
    sources.push_back(keep_changing_roles(end));
    sources.push_back(workload.keep_checking_reads(end));
    for (std::size_t count = 1 + pick(2); count > 0; --count) sources.push_back(keep_injecting_faults(end));
    co_await run_chaos_phase(std::move(sources));

    co_await io::sleep_for(settling_time);
    co_await administrator.restore_three_managers();
    if (is_recovered) co_await recoveries_.run_any();
    co_await workload.make_all_runnable();
    co_await until_converged();
    if (!is_recovered) co_await test_one_failure();
    co_await remove_everything();
  }

 private:
  static constexpr Duration short_chaos = 15s;
  static constexpr Duration long_chaos = 45s;
  // For the stored state to show the last fault.
  static constexpr Duration settling_time = 5s;

  Machine& likely_the_leader() {
    Machine* leader = cluster.leader();
    return leader != nullptr && one_in(2) ? *leader : any_of(cluster.machines);
  }

  Async<> inject_random_fault(Duration max_delay) {
    co_await pause(0s, max_delay);
    Machine& machine = likely_the_leader();
    const Fault fault = random_manager_fault();
    const Duration length = between(0s, one_of<Duration>({1s, 6s, 20s}));
    co_await inject_fault(machine, fault, length);
  }

  Async<> keep_injecting_faults(Instant end) {
    while (true_time() < end) co_await inject_random_fault(12s);
  }

  // A change of role takes about a second, so half of them get a fault of their own.
  Async<> keep_changing_roles(Instant end) {
    while (true_time() < end) {
      co_await pause(0s, 10s);
      auto fault = one_in(2) ? inject_random_fault(1500ms) : io::sleep_for(0s);
      auto both = io::when_all(administrator.change_a_role(), std::move(fault));
      co_await both;
    }
  }

  Async<> test_one_failure() {
    const std::size_t choice = pick(4);
    if (choice == 0 && !cluster.has_mixed_releases) {
      co_await test_handover();
    } else if (choice == 1) {
      co_await test_lost_etcd_data();
    } else {
      co_await test_leader_loss();
    }
    co_await administrator.until_nodes_are_well();
    co_await until_converged();
  }

  Machine& any_follower() {
    std::vector<Machine*> followers = cluster.running_managers();
    std::erase(followers, cluster.leader());
    return *any_of(followers);
  }

  // Writes must resume within seconds, and the containers of the other nodes must go on.
  Async<> test_leader_loss() {
    Machine& leader = *cluster.leader();
    Machine& follower = any_follower();
    std::set<std::string> expected;
    for (const auto& [machine, container] : running_containers(cluster)) {
      if (machine != &leader) expected.insert(container->name);
    }
    const Fault fault = one_of({Fault::power_cut, Fault::cut_off, Fault::paused, Fault::daemon_killed});
    auto both = io::when_all(inject_fault(leader, fault, 20s), write_within(follower, 15s));
    co_await both;
    co_await administrator.until_nodes_are_well();
    for (const auto& [machine, container] : running_containers(cluster)) expected.erase(container->name);
    for (const std::string& name : expected) violation(fmt::format("the leader's loss has stopped {}", name));
  }

  Async<> write_within(Machine& manager, Duration limit) {
    const Instant deadline = true_time() + limit;
    while (true) {
      co_await io::sleep_for(100ms);
      const auto written = co_await workload.write_marker(manager);
      check(true_time() < deadline, "{} after the leader's loss, no write has succeeded", format_duration(limit));
      if (written) co_return;
    }
  }

  // While the leader is stopped cleanly, no write may fail, or wait as long as for an election.
  Async<> test_handover() {
    Machine& follower = any_follower();
    auto both = io::when_all(inject_fault(*cluster.leader(), Fault::daemon_stopped, 3s), write_promptly(follower));
    co_await both;
  }

  Async<> write_promptly(Machine& manager) {
    const Instant end = true_time() + 2s;
    while (true_time() < end) {
      const Instant began = true_time();
      auto written = co_await workload.write_marker(manager);
      must(std::move(written));
      check(true_time() < began + 1500ms, "a write waited for {} in a handover", format_duration(true_time() - began));
      co_await pause(0s, 100ms);
    }
  }

  // The others must give the manager a new copy.
  Async<> test_lost_etcd_data() {
    const std::vector<Machine*> managers = cluster.running_managers();
    Machine& machine = *any_of(managers);
    log::info("scenario: {} loses etcd's data", machine.host.name);
    machine.delete_etcd_data();
    co_await io::sleep_for(settling_time);
  }

  Recoveries recoveries_{*this};
};

}  // namespace

Async<> run_failover_scenario(std::string scratch) {
  FailoverScenario scenario{std::move(scratch)};
  co_await scenario.run();
}

}  // namespace shoal::simulation
