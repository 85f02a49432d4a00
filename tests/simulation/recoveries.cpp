#include "simulation/recoveries.hpp"

namespace shoal::simulation {
namespace {

Async<> kill_daemon_soon(Machine& machine) {
  const Duration max_delay = one_in(2) ? Duration{200ms} : Duration{1s};
  co_await pause(0s, max_delay);
  co_await suffer(machine, Fault::daemon_killed, 100ms);
}

Async<> ignore_result(Async<Result<NodeId>> work) { co_await work; }

std::set<NodeId> workers_with_lost_renewals(const Snapshot& lost, const Snapshot& restored) {
  std::set<NodeId> workers;
  for (const auto& [id, node] : lost.all<Node>()) {
    const Node* known = restored.find(id);
    if (known != nullptr && !is_manager(*known) && !known->keys.empty() && known->keys != node->keys)
      workers.insert(id);
  }
  return workers;
}

}  // namespace

Async<> Recoveries::back_up() {
  const std::vector<Machine*> managers = cluster_.running_managers();
  Machine& manager = *any_of(managers);
  auto marker = co_await scenario_.workload.write_marker(manager);
  must(std::move(marker));
  markers_in_backup_ = scenario_.workload.markers();
  auto backup = co_await manager.back_up();
  backup_ = must(std::move(backup));
}

Async<> Recoveries::run_any() {
  const std::size_t choice = pick(5);
  if (one_in(2)) co_await back_up();
  // A backup knows nothing of a later recovery, so only a right clock lets a restore outrank that.
  if (choice == 2) {
    for (Machine& machine : cluster_.machines) machine.host.clock_error = {};
  }
  if (choice <= 2) co_await force_new_cluster();
  if (choice >= 2) co_await restore();
}

Async<> Recoveries::let_user_work() {
  auto working = io::race(scenario_.workload.keep_changing(), pause(0s, 8s));
  co_await working;
}

// The survivor may have missed the last writes. The other managers come back afterwards, together or one by one.
Async<> Recoveries::force_new_cluster() {
  const std::vector<Machine*> managers = cluster_.running_managers();
  Machine& survivor = *any_of(managers);
  std::set<BlobId> kept = scenario_.workload.markers();
  const auto caught_up = co_await survivor.catch_up();
  must(caught_up);
  survivor.host.is_control_blocked = one_in(2);
  co_await let_user_work();
  log::info("scenario: all managers but {} lose power", survivor.host.name);
  for (Machine* manager : managers) {
    if (manager != &survivor) manager->cut_power();
  }
  survivor.host.is_control_blocked = false;
  co_await pause(0s, 8s);

  InitRequest request;
  request.force_new_cluster = true;
  Attempt attempt = std::bind_front(&Machine::init, &survivor, request);
  co_await recover(survivor, std::move(attempt), std::move(kept));
  if (one_in(2)) {
    for (Machine* manager : managers) {
      if (manager != &survivor) manager->boot();
    }
  }
  co_await scenario_.administrator.rejoin_lost_machines();
  co_await scenario_.administrator.until_nodes_are_well();
}

// The new machine has the name and the address of one of the lost managers.
Async<> Recoveries::restore() {
  co_await let_user_work();
  log::info("scenario: all managers are lost");
  const Snapshot lost = cluster_.state;
  const std::vector<Machine*> managers = cluster_.running_managers();
  for (Machine* manager : managers) {
    manager->cut_power();
    manager->replace_disk();
  }
  Machine& successor = *any_of(managers);
  successor.boot();
  co_await pause(100ms, 8s);

  Attempt attempt = std::bind_front(&Machine::restore, &successor, backup_);
  co_await recover(successor, std::move(attempt), markers_in_backup_);
  // A certificate that a wrong clock has dated can look older than the backup, and is then taken for a replaced one.
  std::set<NodeId> refused;
  if (scenario_.has_stepped_a_clock) refused = workers_with_lost_renewals(lost, cluster_.state);
  for (Machine& machine : cluster_.machines) {
    if (!machine.host.is_on || !refused.contains(machine.kernel.node())) continue;
    co_await io::sleep_for(1s);  // Its daemon may only just have started.
    log::info("administrator: {} leaves, because its certificate may look older than the backup", machine.host.name);
    const auto left = co_await machine.leave();
    must(left);
  }
  co_await scenario_.administrator.rejoin_lost_machines();
  co_await scenario_.administrator.until_nodes_are_well();
}

Async<> Recoveries::recover(Machine& survivor, Attempt attempt, std::set<BlobId> kept) {
  log::info("administrator: recovering on {}", survivor.host.name);
  scenario_.workload.forget_all_but(std::move(kept));
  auto both = io::when_all(disturb_a_worker(), until_new_epoch(survivor, std::move(attempt)));
  co_await both;
}

// It then hears of the recovery late, perhaps only after its tasks have been replaced.
Async<> Recoveries::disturb_a_worker() {
  for (Machine& machine : cluster_.machines) {
    const Node* node = cluster_.node_of(machine);
    if (node == nullptr || is_manager(*node) || one_in(2)) continue;
    const Fault fault = one_of({Fault::cut_off, Fault::control_blocked, Fault::daemon_killed, Fault::power_cut});
    const Duration length = between(0s, 45s);
    return suffer(machine, fault, length);
  }
  return io::sleep_for(0s);
}

Async<> Recoveries::until_new_epoch(Machine& survivor, Attempt attempt) const {
  const std::uint64_t old_epoch = cluster_.epoch;
  if (one_in(2)) {
    auto interrupted = io::when_all(kill_daemon_soon(survivor), ignore_result(attempt()));
    co_await interrupted;
    co_await io::sleep_for(1s);
  }
  if (cluster_.epoch == old_epoch) {
    auto recovered = co_await attempt();
    must(std::move(recovered));
  }
  check(cluster_.epoch > old_epoch, "the recovery has not raised the epoch");
  co_await io::sleep_for(1s);
}

}  // namespace shoal::simulation
