#include "simulation/scenario.hpp"

#include "base/enum.hpp"
#include "simulation/checks.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation {
namespace {

constexpr Duration chaos_duration = 2min;
// Above the longest that Shoal waits for anything on purpose.
constexpr Duration recovery_timeout = 6min;

enum class Fault {
  daemon_killed,
  engine_killed,
  engine_stopped,
  engine_hung,
  removals_failing,
  cut_off,
  control_blocked,
  power_cut,
  kernel_refusing,
  disk_full,
  task_crashed,
  link_deleted
};

constexpr auto names(Fault /*fault*/) {
  return std::array{"daemon killed",    "engine killed", "engine stopped",  "engine hung",
                    "removals failing", "cut off",       "control blocked", "power cut",
                    "kernel refusing",  "disk full",     "task crashed",    "link deleted"};
}

std::string_view to_string(Fault fault) { return shoal::to_string(fault); }

template <class Range>
auto& any_of(Range& range) {
  return *std::next(range.begin(), static_cast<int>(pick(range.size())));
}

class Scenario {
 public:
  explicit Scenario(std::string scratch) : cluster_(2 + pick(3), std::move(scratch), checks_) {
    checks_.watch(cluster_, workload_);
  }

  Async<> run() {
    for (Machine& machine : cluster_.machines) {
      machine.engine.has_live_restore = one_in(2);
      machine.boot();
    }
    co_await io::sleep_for(2s);
    co_await workload_.make_networks_and_secret();
    co_await run_chaos_phase();

    log::info("scenario: the faults are over");
    co_await io::sleep_for(10s);
    co_await workload_.make_all_runnable();
    co_await until_converged();
    checks_.has_seen_faults = true;
    auto targeted_failure = one_in(2) ? test_power_cut() : test_control_plane_outage();
    co_await targeted_failure;
    co_await until_converged();
    if (one_in(8)) co_await test_stopped_daemon();

    log::info("scenario: removing everything");
    co_await workload_.remove_all();
    co_await eventually(1min, std::bind_front(find_leftover, std::ref(cluster_)));
    for (Machine& machine : cluster_.machines) machine.engine.remove_volumes();
    co_await io::sleep_for(1s);
    const protocol::Message request = protocol::Examine{};
    const protocol::Reply reply = co_await cluster_.first().manager()->answer(request);
    const Diagnosis& diagnosis = std::get<protocol::Diagnosed>(reply.message).diagnosis;
    for (const Finding& finding : diagnosis.findings)
      violation(fmt::format("the doctor finds {}: {}", finding.subject, finding.cause));
  }

 private:
  Async<> until_converged() {
    return eventually(recovery_timeout, std::bind_front(find_unconverged, std::ref(cluster_)));
  }

  // One scenario in five has no faults, and is held to stricter checks.
  Async<> run_chaos_phase() {
    const io::Job user{workload_.keep_changing()};
    const Instant end = io::now() + chaos_duration;
    io::JobGroup faults;
    const std::size_t sources = pick(5);
    for (std::size_t i = 0; i < sources; ++i) faults.spawn(keep_injecting_faults(end));
    co_await io::sleep_until(end);
    while (faults.size() > 0) co_await io::sleep_for(1s);
  }

  Async<> keep_injecting_faults(Instant end) {
    while (io::now() < end) {
      co_await pause(0s, 15s);
      const auto fault = static_cast<Fault>(pick(names(Fault{}).size()));
      const Duration length = between(0s, one_of<Duration>({1s, 10s, 45s}));
      co_await inject_fault(any_of(cluster_.machines), fault, length);
    }
  }

  Async<> inject_fault(Machine& machine, Fault fault, Duration length) {
    log::info("scenario: {}: {} for {}", machine.host.name, fault, format_duration(length));
    checks_.has_seen_faults = true;
    set(machine, fault, true);
    co_await io::sleep_for(length);
    log::info("scenario: {}: no longer {}", machine.host.name, fault);
    set(machine, fault, false);
  }

  void set(Machine& machine, Fault fault, bool is_on) {
    Engine& engine = machine.engine;
    switch (fault) {
      case Fault::engine_hung: engine.is_hung = is_on; break;
      case Fault::removals_failing: engine.has_faulty_removals = is_on; break;
      case Fault::cut_off: machine.host.is_cut_off = is_on; break;
      case Fault::control_blocked: machine.host.is_control_blocked = is_on; break;
      case Fault::kernel_refusing: machine.kernel.refuses_changes = is_on; break;
      case Fault::disk_full: cluster_.disk.is_full = is_on; break;
      case Fault::power_cut:
        if (is_on) machine.cut_power();
        if (!is_on && !machine.host.is_on) machine.boot();
        break;
      case Fault::daemon_killed:
        if (is_on) machine.kill_daemon();
        if (!is_on && machine.host.is_on && !machine.has_daemon()) machine.start_daemon();
        break;
      case Fault::engine_killed:
      case Fault::engine_stopped:
        if (is_on && engine.is_up()) engine.stop(fault == Fault::engine_stopped);
        if (!is_on && machine.host.is_on && !engine.is_up()) engine.start();
        break;
      case Fault::task_crashed:
        if (is_on && !engine.containers.empty()) engine.end(*any_of(engine.containers).second, 1);
        break;
      case Fault::link_deleted:
        if (is_on && !machine.kernel.links.empty()) machine.kernel.links.erase(Ipv4{any_of(machine.kernel.links)});
        break;
    }
  }

  // A dead node must get no traffic after 3 s, and its tasks must be under replacement after 7.5 s.
  Async<> test_power_cut() {
    co_await io::sleep_for(5s);
    Machine& victim = cluster_.machines.back();
    const NodeId node = victim.host.principal.node;
    const Instant cut_at = io::now();
    log::info("scenario: {} loses power", victim.host.name);
    victim.cut_power();

    co_await io::sleep_until(cut_at + 3s);
    const Snapshot& state = cluster_.first().manager()->snapshot();
    for (const auto& [id, task] : state.tasks_on(node)) {
      for (const Machine& machine : cluster_.machines) {
        check(&machine == &victim || !machine.kernel.backends(task->service).contains(id),
              "{} still sends to a dead node", machine.host.name);
      }
    }
    co_await io::sleep_until(cut_at + 7500ms);
    for (const auto& [id, task] : state.tasks_on(node))
      check(!is_live(*task), "task {} of a dead node is not being replaced", id);
    victim.boot();
  }

  Async<> test_control_plane_outage() {
    co_await io::sleep_for(5s);
    const auto before = running_containers(cluster_);
    Machine& machine = any_of(cluster_.machines);
    Fault fault = one_of({Fault::daemon_killed, Fault::engine_hung, Fault::control_blocked});
    if (machine.is_manager() && one_in(2)) fault = Fault::cut_off;
    if (machine.engine.has_live_restore && one_in(3)) fault = Fault::engine_stopped;
    co_await inject_fault(machine, fault, 1min);
    co_await io::sleep_for(20s);
    check(running_containers(cluster_) == before, "a minute of \"{}\" on {} changed a container", fault,
          machine.host.name);
  }

  // Stops a daemon for longer than the manager waits for a node whose router still answers. Its tasks with local
  // volumes must not be replaced.
  Async<> test_stopped_daemon() {
    Machine& machine = cluster_.machines.back();
    const Snapshot& state = cluster_.first().manager()->snapshot();
    std::vector<TaskId> with_data;
    for (const auto& [name, container] : machine.engine.containers) {
      const bool is_replica = container->is_running() && state.find(container->task())->slot != 0;
      if (is_replica && !container->volumes.empty()) with_data.push_back(container->task());
    }
    if (with_data.empty()) co_return;
    co_await inject_fault(machine, Fault::daemon_killed, 6min);
    for (const TaskId& id : with_data) {
      const Task* task = state.find(id);
      check(task != nullptr && is_live(*task), "task {} has a local volume, and was replaced while it ran", id);
    }
    co_await until_converged();
  }

  Checks checks_;
  Cluster cluster_;
  Workload workload_{cluster_};
};

}  // namespace

Async<> run_scenario(std::string scratch) {
  Scenario scenario{std::move(scratch)};
  co_await scenario.run();
}

}  // namespace shoal::simulation
