#include "agent/agent.hpp"

#include <algorithm>

#include "agent/session/unknown_tasks.hpp"
#include "base/log.hpp"
#include "engine/describe.hpp"
#include "io/http/url.hpp"
#include "io/os/file.hpp"

namespace shoal::agent {
namespace {

// The agent is driven by events. These intervals only bound how long a change that caused no event goes unnoticed.
constexpr Duration resync_interval = 30s;
constexpr Duration problem_interval = 1s;
constexpr Duration ping_interval = 2s;
// An engine that exceeds one of these timeouts is considered hung.
constexpr Duration ping_timeout = 4s;
constexpr Duration resync_timeout = 20s;

// Revisions can be compared only within one cluster and one epoch.
bool is_same_history(const ViewVersion& one, const ViewVersion& other) {
  return one.cluster == other.cluster && one.epoch == other.epoch;
}

// An orphaned task may still run.
bool is_stored_as_ended(const View& view, const TaskId& task) {
  const Assignment* assignment = find_in(view.assignments, task);
  return assignment != nullptr && is_terminal(assignment->task.status.state) &&
         assignment->task.status.state != TaskState::orphaned;
}

// Every node is told of ingress, but needs it in its engine only for a task of its own.
std::set<NetworkId> needed_networks(const View& view) {
  std::set<NetworkId> needed;
  for (const auto& [id, network] : view.topology.networks) {
    if (!network->spec.ingress) needed.insert(id);
  }
  for (const auto& [id, assignment] : view.assignments) {
    for (const Interface& interface : assignment->task.interfaces) {
      if (view.topology.networks.contains(interface.network)) needed.insert(interface.network);
    }
  }
  return needed;
}

std::set<ImagePulls::Key> next_images(const View& view) {
  std::set<ImagePulls::Key> images;
  for (const auto& [id, assignment] : view.assignments) {
    if (!assignment->next_image.empty()) images.emplace(assignment->next_image, assignment->registry_auth);
  }
  return images;
}

std::map<std::string, bool> find_devices(const Ptr<View>& view) {
  std::map<std::string, bool> devices;
  if (!view) return devices;
  for (const std::string& path : view->topology.settings.devices) devices[path] = io::exists(path);
  return devices;
}

}  // namespace

Agent::Agent(engine::Client& engine, network::DataPlane& data_plane, AgentOptions agent_options)
    : state_(agent_options.has_just_booted),
      context_(state_, engine, data_plane, std::move(agent_options)),
      volumes_(engine, [this] { report_problems(); }),
      watch_(engine,
             {.task_changed = std::bind_front(&Agent::reconcile_task, this),
              .other_container_changed =
                  [this] {
                    if (state_.view && !state_.view->leases.empty()) attachments_.reconcile_soon();
                  },
              .network_created =
                  [this] {
                    if (state_.view) collection_due_.wake();
                  },
              .volume_created = std::bind_front(&VolumeInventory::note_created, &volumes_),
              .volume_removed = std::bind_front(&VolumeInventory::note_removed, &volumes_),
              .volumes_pruned = [this] { volumes_.note_pruned(); },
              .event_gap = [this] { volumes_.note_event_gap(); },
              .engine_exited =
                  [this] {
                    state_.health.note_exit();
                    if (!state_.health.is_known() || state_.health.is_away()) return;
                    // With socket activation no call fails. The node must still get no task until it has
                    // reported which volumes the next engine has.
                    const auto allowed = context_.engine.check_guard();
                    state_.health.note(
                        allowed ? fail(ErrorKind::unavailable, "the Docker engine has exited; start it") : allowed,
                        io::now());
                    report_problems();
                    resync_soon();
                  },
              .anything_may_have_changed = [this] { resync_soon(); }}),
      peers_(data_plane, [this] { view_changed_.wake(); }),
      socket_mounts_(engine, {context_.redirect.shoal_socket(), context_.read_only_redirect.shoal_socket()}) {
  loops_.spawn(keep_network_applied());
  loops_.spawn(keep_resyncing());
  loops_.spawn(keep_collecting_networks());
  loops_.spawn(keep_network_info_current());
}

Ptr<View> Agent::view() const { return is_tearing_down_ ? nullptr : state_.view; }

ViewVersion Agent::view_version() const {
  const Ptr<Topology> known = context_.data_plane.topology();
  return known ? known->view_version : ViewVersion{};
}

Result<> Agent::accept(View view) {
  const ViewVersion& view_version = view.topology.view_version;
  const Ptr<Topology> known = context_.data_plane.topology();
  if (known && is_older(view_version, known->view_version)) {
    return fail(ErrorKind::conflict,
                "the manager is at revision {}, but this node has seen {}, so the manager's data was replaced by an "
                "older copy; run `docker swarm init --force-new-cluster` on the manager to go on from that copy",
                view_version.revision, known->view_version.revision);
  }
  is_tearing_down_ = false;
  const Table<Endpoint> unknown_tasks = known ? find_unknown_tasks(*known, view.topology) : Table<Endpoint>{};
  adopt(std::move(view));
  for (const auto& [id, unknown_task] : unknown_tasks) {
    unknown_tasks_.emplace(id, unknown_task);
    if (!unknown_task->guest) reconcile_task(id, unknown_task->names.front());
  }
  return {};
}

void Agent::tear_down() {
  is_tearing_down_ = true;
  is_collected_ = is_cleared_ = false;
  adopt({});
  resync_soon();
  collection_due_.wake();
}

void Agent::forget_view() {
  if (!is_tearing_down_) return;
  is_tearing_down_ = false;
  runners_.clear();
  state_.view = applied_view_ = nullptr;
}

void Agent::settle(Revision revision) {
  state_.settled = revision;
  state_.progressed.notify_all();
}

void Agent::adopt(View view) {
  const Ptr<View> before = std::exchange(state_.view, share(std::move(view)));
  const View& after = *state_.view;
  if (!before || !is_same_history(before->topology.view_version, after.topology.view_version)) {
    state_.applied = state_.settled = 0;
    resync_soon();
  }
  context_.local_images.set_view(after);
  context_.images.prefetch(next_images(after));
  if (before && before->leases != after.leases) attachments_.reconcile_soon();
  const std::set<NetworkId> needed_before = std::exchange(needed_networks_, needed_networks(after));
  if (!std::ranges::includes(needed_networks_, needed_before)) collection_due_.wake();

  for (const auto& [id, assignment] : after.assignments) {
    const Assignment* old = before ? find_in(before->assignments, id) : nullptr;
    if (old != nullptr && old->task.desired == assignment->task.desired) continue;
    const auto assigned = find_assigned_task(state_.view, id);
    const auto& known = assignment->task.status.container;
    if (assigned) reconcile_task(id, known ? known->container_id : task_name(assigned->task, assigned->task_template));
  }
  for (auto& [id, runner] : runners_) {
    if (!after.assignments.contains(id)) runner.reconcile_soon();
  }
  view_changed_.wake();
  state_.progressed.notify_all();
}

void Agent::resync_soon() {
  is_resync_due_ = true;
  engine_changed_.wake();
}

void Agent::reconcile_task(const TaskId& task, const std::string& container) {
  if (!state_.view) return;
  const auto on_gone = [this, task] {
    runners_.erase(task);
    if (!is_collected_) collection_due_.wake();
  };
  const auto [runner, is_new] = runners_.try_emplace(task, context_, task, container, on_gone);
  if (!is_new) runner->second.reconcile_soon();
}

void Agent::reconcile_unlinked_tasks() {
  if (context_.data_plane.unlinked().empty() || state_.health.is_away()) return;
  for (auto& [id, runner] : runners_) {
    const auto assigned = find_assigned_task(state_.view, id);
    if (assigned && runner.last_error().empty() && !broken_networks(context_, *assigned).empty())
      runner.reconcile_soon();
  }
}

// The view's topology, or the saved one until there is a view, with the peers that fail this node's health checks.
Ptr<Topology> Agent::topology_to_apply() const {
  const Ptr<View>& view = state_.view;
  Ptr<Topology> given = view ? Ptr<Topology>{view, &view->topology} : context_.data_plane.topology();
  if (!given || given->silent == peers_.silent()) return given;
  Topology probed = *given;
  probed.silent = peers_.silent();
  return share(std::move(probed));
}

Async<> Agent::keep_network_applied() {
  io::Backoff backoff{100ms, 5s};
  while (true) {
    report_problems();
    reconcile_unlinked_tasks();
    const Ptr<Topology> current = context_.data_plane.topology();
    // During an import, the importer alone applies topologies.
    const bool has_new_silence = current && !current->settings.is_beside_swarm && current->silent != peers_.silent();
    const bool is_stale = state_.view != applied_view_ || has_new_silence;
    // During teardown, containers are removed before the links that they use.
    const bool is_due = is_tearing_down_ ? is_collected_ && !is_cleared_ : is_stale;
    if (!is_due) {
      co_await view_changed_.wait_until(io::now() + problem_interval);
      continue;
    }

    const Ptr<View> view = state_.view;
    auto change = is_tearing_down_ ? context_.data_plane.clear() : context_.data_plane.apply(topology_to_apply());
    const auto changed = co_await change;
    state_.apply_error = changed || !view ? "" : changed.error().message;
    if (!changed) {
      report_problems();
      co_await io::sleep_for(backoff.next());
      continue;
    }
    backoff.reset();
    // Only the silent peers may have changed, and then there is nothing to acknowledge.
    if (!view || !state_.view || (std::exchange(applied_view_, view) == view && !is_tearing_down_)) continue;
    is_cleared_ = is_tearing_down_ && view == state_.view;
    if (is_tearing_down_) network_info_due_.wake();  // Teardown has deleted the node's keys too.
    if (is_same_history(view->topology.view_version, state_.view->topology.view_version)) {
      state_.applied = view->topology.view_version.revision;
      report_problems();  // Unknown tasks must be reported before the view is acknowledged.
      context_.outbox.set_applied(state_.applied);
    }
    state_.progressed.notify_all();
  }
}

Async<> Agent::keep_resyncing() {
  io::Backoff backoff{500ms, ping_interval};
  Instant next_resync;
  while (true) {
    const bool is_due = std::exchange(is_resync_due_, false) || state_.health.is_away() || io::now() >= next_resync;
    if (is_due) next_resync = io::now() + resync_interval;
    const auto checked = co_await check_engine(is_due);
    state_.health.note(checked, io::now());
    report_problems();
    if (checked) backoff.reset();
    co_await engine_changed_.wait_until(io::now() + (checked ? ping_interval : backoff.next()));
  }
}

Async<Result<>> Agent::check_engine(bool is_resync_due) {
  const io::Request ping{.method = "GET", .target = "/_ping"};
  const auto answer = co_await context_.engine.send(ping, ping_timeout);
  if (!answer) co_return propagate(answer);
  if (!is_resync_due && !state_.health.is_away()) co_return {};
  // Volumes are listed even outside a cluster, so that a joining node's first report includes them.
  co_await volumes_.refresh();
  auto resync_call = io::with_timeout(resync_timeout, "listing what it has", resync());
  auto resynced = co_await resync_call;
  co_return resynced;
}

Async<Result<>> Agent::resync() {
  if (!state_.view) co_return {};
  auto description = co_await engine::describe_node(context_.engine);
  if (description) {
    protocol::NodeReport report = context_.outbox.report();
    report.description = std::move(description->node);
    state_.health.set_live_restore(description->has_live_restore);
    context_.outbox.set_report(std::move(report));
  } else if (!is_tearing_down_ || description.error().kind != ErrorKind::conflict) {
    co_return propagate(description);  // An engine in swarm mode can still be cleared of what Shoal made.
  }

  const auto task_containers = co_await list_task_containers(context_.engine);
  if (!task_containers) co_return propagate(task_containers);
  const auto with_files = co_await context_.files.list();
  for (auto& [id, runner] : runners_) runner.reconcile_soon();
  for (const auto& [task, summary] : *task_containers) reconcile_task(task, summary.container);
  for (const TaskId& task : with_files) reconcile_task(task, "");
  attachments_.reconcile_soon();
  collection_due_.wake();
  co_return {};
}

Async<> Agent::keep_collecting_networks() {
  io::Backoff backoff{200ms, 10s};
  co_await collection_due_.wait();
  while (true) {
    const Ptr<View> view = state_.view;
    is_collected_ = false;
    Result<> collected;
    if (view) collected = co_await collect_networks();
    is_collected_ = collected && view == state_.view;
    if (is_tearing_down_) view_changed_.wake();
    if (collected) {
      backoff.reset();
      co_await collection_due_.wait();
    } else {
      log::debug("{}", collected.error().message);
      co_await collection_due_.wait_until(io::now() + backoff.next());
    }
  }
}

Async<Result<>> Agent::collect_networks() {
  auto collection = context_.networks.collect_networks(
      [this](const NetworkId& id) { return needed_networks_.contains(id); }, [this] { collection_due_.wake(); });
  const auto collected = co_await collection;
  if (!collected || !is_tearing_down_) co_return collected;
  const auto task_containers = co_await list_task_containers(context_.engine);
  if (!task_containers) co_return propagate(task_containers);
  if (!task_containers->empty() || !runners_.empty())
    co_return fail(ErrorKind::conflict, "containers are still being removed");
  co_return {};
}

Async<> Agent::keep_network_info_current() {
  while (true) {
    network_info_ = co_await context_.data_plane.survey();
    report_problems();
    co_await network_info_due_.wait_until(io::now() + problem_interval);
  }
}

void Agent::report_problems() {
  const EngineHealth& health = state_.health;
  if (!health.is_known()) return;
  std::vector<std::string> problems = context_.data_plane.problems();
  std::ranges::copy(socket_mounts_.problems(), std::back_inserter(problems));
  for (const std::string& error :
       {health.last_error(), state_.apply_error, health.is_away() ? "" : volumes_.problem()}) {
    if (!error.empty()) problems.push_back(error);
  }
  const protocol::NodeReport& report = context_.outbox.report();
  for (const std::string& problem : problems) {
    if (std::ranges::find(report.problems, problem) != report.problems.end()) continue;
    const bool is_orderly = problem == health.last_error() && (health.is_booting() || !context_.engine.check_guard());
    if (is_orderly) {
      log::info("{}", problem);
    } else {
      log::warning("{}", problem);
    }
  }
  // An unknown task is gone once the router has dropped it and its runner has removed its container. If the manager
  // knows it after all, as one that it had given up on, its container stays as history.
  const auto is_gone = [this](const auto& unknown_task) {
    return !runners_.contains(unknown_task.first) || is_stored_as_ended(*state_.view, unknown_task.first);
  };
  if (state_.applied != 0) std::erase_if(unknown_tasks_, is_gone);
  context_.outbox.set_report({report.description, std::move(problems), health.is_lost(io::now()), health.is_away(),
                              network_info_, state_.view ? state_.view->topology.view_version.epoch : 0,
                              addresses_of(unknown_tasks_), volumes_.report(), find_devices(state_.view)});
}

Async<> Agent::until_clean() {
  while (is_tearing_down_ && !is_cleared_) co_await state_.progressed.wait();
}

Async<> Agent::until_first_view() {
  while (!view() || state_.applied == 0) co_await state_.progressed.wait();
}

std::map<std::string, std::vector<PortConfig>> Agent::exposed_ports() const {
  std::map<std::string, std::vector<PortConfig>> ports;
  for (const auto& [id, runner] : runners_) {
    if (const auto& container = runner.container()) ports[container->id] = container->exposed_ports;
  }
  return ports;
}

Result<bool> Agent::note_restart(const std::string& container) {
  const auto runner = std::ranges::find_if(runners_, [&](const auto& entry) { return entry.second.runs(container); });
  if (runner == runners_.end()) return false;
  const auto assigned = find_assigned_task(state_.view, runner->first);
  if (assigned &&
      assigned->task_template.spec.restart_policy.value_or(RestartPolicy{}).condition == RestartCondition::none) {
    return fail(ErrorKind::conflict,
                "its service has the restart condition none, so it would stay stopped; run `docker service update "
                "--force` instead");
  }
  runner->second.note_restart();
  return true;
}

Async<Result<engine::Opened>> Agent::open_logs(const TaskId& task, const std::string& query) {
  const auto assigned = find_assigned_task(view(), task);
  if (!assigned) co_return fail(ErrorKind::not_found, "task {} is not on this node", task);
  const std::string name = io::escape(task_name(assigned->task, assigned->task_template));
  io::Request request{.method = "GET", .target = fmt::format("/containers/{}/logs?{}", name, query)};
  auto opened = co_await context_.engine.open_checked(std::move(request));
  co_return opened;
}

}  // namespace shoal::agent
