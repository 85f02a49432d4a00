// One manager on SQLite, and up to three workers. The faults are of all kinds, and the checks are of tasks and traffic.
#include "simulation/scenario.hpp"

namespace shoal::simulation {
namespace {

class SingleManagerScenario : Scenario {
 public:
  explicit SingleManagerScenario(std::string scratch_dir) : Scenario(2 + pick(3), std::move(scratch_dir)) {}

  Async<> run() {
    if (one_in(8)) mix_releases();
    co_await administrator.form_cluster(1);
    co_await workload.make_networks_and_secret();
    // One scenario in five has no faults, and is held to stricter checks.
    const Instant end = true_time() + (one_in(6) ? long_chaos : short_chaos);
    std::vector<Async<>> sources;
    sources.push_back(io::sleep_until(end));
    for (std::size_t count = pick(5); count > 0; --count) sources.push_back(keep_injecting_faults(end));
    co_await run_chaos_phase(std::move(sources));

    const bool rolls_back = one_in(8) && !cluster.has_mixed_releases;
    if (rolls_back) {
      checks.has_seen_faults = true;
      cluster.first().copy_data_dir();
    }
    co_await io::sleep_for(10s);
    co_await workload.make_all_runnable();
    co_await until_converged();
    checks.has_seen_faults = true;
    if (rolls_back) co_await test_rolled_back_store();
    auto targeted_failure = one_in(4) ? test_control_plane_outage() : test_power_cut();
    co_await targeted_failure;
    co_await until_converged();
    if (one_in(24)) co_await test_stopped_daemon();
    co_await remove_everything();
  }

 private:
  static constexpr Duration short_chaos = 25s;
  static constexpr Duration long_chaos = 2min;

  Async<> keep_injecting_faults(Instant end) {
    while (true_time() < end) {
      co_await pause(0s, 15s);
      const auto fault = static_cast<Fault>(pick(names(Fault{}).size()));
      const Duration length = between(0s, one_of<Duration>({1s, 10s, 45s}));
      Machine& machine = fault == Fault::disk_full ? cluster.first() : any_of(cluster.machines);
      if (fault != Fault::etcd_killed) co_await inject_fault(machine, fault, length);
    }
  }

  // A dead node must get no traffic after 3 s, and its tasks must be under replacement after 7.5 s.
  Async<> test_power_cut() {
    co_await io::sleep_for(5s);
    Machine& victim = cluster.machines.back();
    const NodeId node = victim.kernel.node();
    const Instant cut_at = true_time();
    log::info("scenario: {} loses power", victim.host.name);
    victim.cut_power();

    co_await io::sleep_until(cut_at + 3s);
    for (const auto& [id, task] : cluster.state.tasks_on(node)) {
      for (const Machine& machine : cluster.machines) {
        check(&machine == &victim || !machine.kernel.backends(task->service).contains(id),
              "{} still sends to a dead node", machine.host.name);
      }
    }
    co_await io::sleep_until(cut_at + 7500ms);
    for (const auto& [id, task] : cluster.state.tasks_on(node))
      check(!is_live(*task), "task {} of a dead node is not being replaced", id);
    victim.boot();
  }

  Async<> test_control_plane_outage() {
    co_await io::sleep_for(5s);
    const auto before = running_containers(cluster);
    Machine& machine = any_of(cluster.machines);
    Fault fault = one_of({Fault::daemon_killed, Fault::engine_hung, Fault::control_blocked, Fault::clock_stepped});
    if (&machine == &cluster.first() && one_in(2)) fault = Fault::cut_off;
    if (machine.engine.has_live_restore && one_in(3)) fault = Fault::engine_stopped;
    co_await inject_fault(machine, fault, 1min);
    co_await io::sleep_for(20s);
    check(running_containers(cluster) == before, "a minute of \"{}\" on {} changed a container", fault,
          machine.host.name);
  }

  // A manager on an older copy of its data must change no container, however many writes follow, until a recovery.
  Async<> test_rolled_back_store() {
    co_await io::sleep_for(5s);
    const auto before = running_containers(cluster);
    Machine& manager = cluster.first();
    log::info("scenario: the store goes back in time");
    cluster.is_store_rolled_back = true;
    manager.put_copy_back();
    for (int count = 0; count < 100; ++count) {
      co_await pause(100ms, 500ms);
      co_await workload.write_marker(manager);
    }
    check(running_containers(cluster) == before, "an older copy of the store changed a container");
    workload.forget_all_but({});
    InitRequest request;
    request.force_new_cluster = true;
    auto recovered = co_await manager.init(request);
    must(std::move(recovered));
    co_await administrator.until_nodes_are_well();
    co_await workload.make_all_runnable();
    co_await until_converged();
  }

  // Stops a daemon for longer than the manager waits for a node whose router still answers. Its tasks with local
  // volumes must not be replaced.
  Async<> test_stopped_daemon() {
    Machine& machine = cluster.machines.back();
    std::vector<TaskId> with_data;
    for (const auto& [name, container] : machine.engine.containers) {
      const bool is_replica = container->is_running() && cluster.state.find(container->task())->slot != 0;
      if (is_replica && !container->volumes.empty()) with_data.push_back(container->task());
    }
    if (with_data.empty()) co_return;
    co_await inject_fault(machine, Fault::daemon_killed, 6min);
    for (const TaskId& id : with_data) {
      const Task* task = cluster.state.find(id);
      check(task != nullptr && is_live(*task), "task {} has a local volume, and was replaced while it ran", id);
    }
    co_await until_converged();
  }
};

}  // namespace

Async<> run_single_manager_scenario(std::string scratch) {
  SingleManagerScenario scenario{std::move(scratch)};
  co_await scenario.run();
}

}  // namespace shoal::simulation
