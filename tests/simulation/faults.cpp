#include "simulation/faults.hpp"

#include "simulation/etcd/process.hpp"

namespace shoal::simulation {
namespace {

Duration random_clock_error() { return one_of<Duration>({5s, 1h, std::chrono::days{50}}) * one_of({-1, 1}); }

void begin_fault(Machine& machine, Fault fault, Duration length) {
  Host& host = machine.host;
  Engine& engine = machine.engine;
  switch (fault) {
    case Fault::daemon_killed:
    case Fault::daemon_stopped: machine.kill_daemon(); break;
    case Fault::daemon_upgraded: host.runs_old_release = false; break;
    case Fault::engine_killed:
    case Fault::engine_stopped:
      if (engine.is_up()) engine.stop(fault == Fault::engine_stopped);
      break;
    case Fault::engine_hung: engine.is_hung = true; break;
    case Fault::removals_failing: engine.has_faulty_removals = true; break;
    case Fault::cut_off: host.is_cut_off = true; break;
    case Fault::control_blocked: host.is_control_blocked = true; break;
    case Fault::slow_link: host.has_slow_link = true; break;
    case Fault::power_cut: machine.cut_power(); break;
    case Fault::paused: host.paused_until = std::max(host.paused_until, true_time() + length); break;
    case Fault::clock_stepped: host.clock_error = random_clock_error(); break;
    case Fault::kernel_refusing: machine.kernel.refuses_changes = true; break;
    case Fault::disk_full: host.is_disk_full = true; break;
    case Fault::etcd_killed: etcd::kill(host); break;
    case Fault::task_crashed:
      if (!engine.containers.empty()) engine.end(*any_of(engine.containers).second, 1);
      break;
    case Fault::link_deleted:
      if (!machine.kernel.links.empty()) machine.kernel.links.erase(Ipv4{any_of(machine.kernel.links)});
      break;
  }
}

void end_fault(Machine& machine, Fault fault) {
  Host& host = machine.host;
  switch (fault) {
    case Fault::daemon_killed:
    case Fault::daemon_stopped:
    case Fault::daemon_upgraded:
      if (host.is_on && !machine.has_daemon()) machine.start_daemon();
      break;
    case Fault::engine_killed:
    case Fault::engine_stopped:
      if (host.is_on && !machine.engine.is_up()) machine.engine.start();
      break;
    case Fault::engine_hung: machine.engine.is_hung = false; break;
    case Fault::removals_failing: machine.engine.has_faulty_removals = false; break;
    case Fault::cut_off: host.is_cut_off = false; break;
    case Fault::control_blocked: host.is_control_blocked = false; break;
    case Fault::slow_link: host.has_slow_link = false; break;
    case Fault::power_cut:
      if (!host.is_on) machine.boot();
      break;
    case Fault::clock_stepped:
      if (one_in(2)) host.clock_error = {};
      break;
    case Fault::kernel_refusing: machine.kernel.refuses_changes = false; break;
    case Fault::disk_full: host.is_disk_full = false; break;
    case Fault::paused:
    case Fault::etcd_killed:
    case Fault::task_crashed:
    case Fault::link_deleted: break;
  }
}

}  // namespace

Async<> suffer(Machine& machine, Fault fault, Duration length) {
  log::info("scenario: {}: {} for {}", machine.host.name, fault, format_duration(length));
  if (fault == Fault::daemon_stopped || fault == Fault::daemon_upgraded) co_await machine.stop_daemon();
  begin_fault(machine, fault, length);
  co_await io::sleep_for(length);
  log::info("scenario: {}: no longer {}", machine.host.name, fault);
  end_fault(machine, fault);
}

}  // namespace shoal::simulation
