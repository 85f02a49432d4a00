#include "agent/agent.hpp"

#include <algorithm>

#include "agent/strays.hpp"
#include "base/log.hpp"
#include "engine/describe.hpp"
#include "io/url.hpp"

namespace shoal::agent {
namespace {

// Events do the work. These intervals only bound how long a change that caused none goes unseen.
constexpr Duration survey_interval = 30s;
constexpr Duration problem_interval = 1s;
constexpr Duration ping_interval = 2s;
// An engine that takes longer than these is taken to hang.
constexpr Duration ping_limit = 4s;
constexpr Duration survey_limit = 20s;

// Whether their revisions can be compared.
bool is_same_history(const Stamp& one, const Stamp& other) {
  return one.cluster == other.cluster && one.epoch == other.epoch;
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

}  // namespace

Agent::Agent(engine::Client& engine, network::DataPlane& data_plane, Surroundings surroundings)
    : workshop_(engine, data_plane, std::move(surroundings)),
      volumes_(engine, [this] { report_problems(); }),
      watch_(engine, {.task_changed = std::bind_front(&Agent::look_at, this),
                      .other_container_changed =
                          [this] {
                            if (workshop_.view && !workshop_.view->leases.empty()) guests_.look_again();
                          },
                      .network_created =
                          [this] {
                            if (workshop_.view) sweep_due_.nudge();
                          },
                      .volume_created = std::bind_front(&VolumeInventory::note_created, &volumes_),
                      .volume_removed = std::bind_front(&VolumeInventory::note_removed, &volumes_),
                      .engine_exited = [this] { workshop_.health.note_exit(); },
                      .anything_may_have_changed = [this] { survey_soon(); }}),
      peers_(data_plane, [this] { view_changed_.nudge(); }),
      socket_mounts_(engine, workshop_.redirect.shoal_socket()) {
  loops_.spawn(keep_network_applied());
  loops_.spawn(keep_surveying());
  loops_.spawn(keep_sweeping());
  loops_.spawn(keep_reach_current());
}

Ptr<View> Agent::view() const { return is_standing_down_ ? nullptr : workshop_.view; }

Stamp Agent::stamp() const {
  const Ptr<Topology> known = workshop_.data_plane.topology();
  return known ? known->stamp : Stamp{};
}

Result<> Agent::accept(View view) {
  const Stamp& stamp = view.topology.stamp;
  const Ptr<Topology> known = workshop_.data_plane.topology();
  if (known && is_older(stamp, known->stamp)) {
    return fail(ErrorKind::conflict,
                "the manager is at revision {}, but this node has seen {}, so the manager's data was replaced by an "
                "older copy; run `docker swarm init --force-new-cluster` on the manager to go on from that copy",
                stamp.revision, known->stamp.revision);
  }
  is_standing_down_ = false;
  const Table<Endpoint> strays = known ? find_strays(*known, view.topology) : Table<Endpoint>{};
  adopt(std::move(view));
  for (const auto& [id, stray] : strays) {
    strays_.emplace(id, stray);
    if (!stray->guest) look_at(id, stray->names.front());
  }
  return {};
}

void Agent::stand_down() {
  is_standing_down_ = true;
  is_swept_ = is_cleared_ = false;
  adopt({});
  survey_soon();
}

void Agent::settle(Revision revision) {
  workshop_.settled = revision;
  workshop_.progressed.notify_all();
}

void Agent::adopt(View view) {
  const Ptr<View> before = std::exchange(workshop_.view, share(std::move(view)));
  const View& after = *workshop_.view;
  if (!before || !is_same_history(before->topology.stamp, after.topology.stamp)) {
    workshop_.applied = workshop_.settled = 0;
    survey_soon();
  }
  if (before && before->leases != after.leases) guests_.look_again();
  const std::set<NetworkId> needed_before = std::exchange(needed_networks_, needed_networks(after));
  if (!std::ranges::includes(needed_networks_, needed_before)) sweep_due_.nudge();

  for (const auto& [id, assignment] : after.assignments) {
    const Assignment* old = before ? find_in(before->assignments, id) : nullptr;
    if (old != nullptr && old->task.desired == assignment->task.desired) continue;
    const auto order = find_order(workshop_.view, id);
    const auto& known = assignment->task.status.container;
    if (order) look_at(id, known ? known->container_id : task_name(order->task, order->blueprint));
  }
  for (auto& [id, runner] : runners_) {
    if (!after.assignments.contains(id)) runner.look_again();
  }
  view_changed_.nudge();
  workshop_.progressed.notify_all();
}

void Agent::survey_soon() {
  is_survey_due_ = true;
  engine_changed_.nudge();
}

void Agent::look_at(const TaskId& task, const std::string& container) {
  if (!workshop_.view) return;
  const auto on_gone = [this, task] {
    runners_.erase(task);
    if (!is_swept_) sweep_due_.nudge();
  };
  const auto [runner, is_new] = runners_.try_emplace(task, workshop_, task, container, on_gone);
  if (!is_new) runner->second.look_again();
}

void Agent::look_at_unlinked_tasks() {
  if (workshop_.data_plane.unlinked().empty() || workshop_.health.is_away()) return;
  for (auto& [id, runner] : runners_) {
    const auto order = find_order(workshop_.view, id);
    if (order && runner.trouble().empty() && !broken_networks(workshop_, *order).empty()) runner.look_again();
  }
}

// The manager's, or until there is one the saved one, with what this node's own probes add.
Ptr<Topology> Agent::topology_to_apply() const {
  const Ptr<View>& view = workshop_.view;
  Ptr<Topology> given = view ? Ptr<Topology>{view, &view->topology} : workshop_.data_plane.topology();
  if (!given || given->silent == peers_.silent()) return given;
  Topology probed = *given;
  probed.silent = peers_.silent();
  return share(std::move(probed));
}

Async<> Agent::keep_network_applied() {
  io::Backoff backoff{100ms, 5s};
  Ptr<View> applied;
  while (true) {
    report_problems();
    look_at_unlinked_tasks();
    const Ptr<Topology> current = workshop_.data_plane.topology();
    const bool is_stale = workshop_.view != applied || (current && current->silent != peers_.silent());
    // Containers go before the links that they hold.
    const bool is_due = is_standing_down_ ? is_swept_ && !is_cleared_ : is_stale;
    if (!is_due) {
      co_await view_changed_.wait_until(io::now() + problem_interval);
      continue;
    }

    const Ptr<View> view = workshop_.view;
    auto changing = is_standing_down_ ? workshop_.data_plane.clear() : workshop_.data_plane.apply(topology_to_apply());
    const auto changed = co_await changing;
    workshop_.apply_error = changed || !view ? "" : changed.error().message;
    if (!changed) {
      report_problems();
      co_await io::sleep_for(backoff.next());
      continue;
    }
    backoff.reset();
    // Only the silent peers may have changed, and then there is nothing to acknowledge.
    if (!view || (std::exchange(applied, view) == view && !is_standing_down_)) continue;
    is_cleared_ = is_standing_down_ && view == workshop_.view;
    if (is_standing_down_) reach_due_.nudge();  // Its keys have gone with the rest.
    if (is_same_history(view->topology.stamp, workshop_.view->topology.stamp)) {
      workshop_.applied = view->topology.stamp.revision;
      report_problems();  // The report of this view's strays goes ahead of its acknowledgement.
      workshop_.outbox.set_applied(workshop_.applied);
    }
    workshop_.progressed.notify_all();
  }
}

Async<> Agent::keep_surveying() {
  io::Backoff backoff{500ms, ping_interval};
  Instant next_survey;
  while (true) {
    const bool is_due = std::exchange(is_survey_due_, false) || workshop_.health.is_away() || io::now() >= next_survey;
    if (is_due) next_survey = io::now() + survey_interval;
    const auto checked = co_await check_engine(is_due);
    workshop_.health.note(checked, io::now());
    report_problems();
    if (checked) backoff.reset();
    co_await engine_changed_.wait_until(io::now() + (checked ? ping_interval : backoff.next()));
  }
}

Async<Result<>> Agent::check_engine(bool is_survey_due) {
  const io::Request ping{.method = "GET", .target = "/_ping"};
  const auto answer = co_await workshop_.engine.send(ping, ping_limit);
  if (!answer) co_return pass_on(answer);
  if (!is_survey_due) co_return {};
  // Also outside a cluster, so that the first report of a node that joins says what it has.
  co_await volumes_.refresh();
  auto surveying = io::within(survey_limit, "listing what it has", survey());
  auto surveyed = co_await surveying;
  co_return surveyed;
}

Async<Result<>> Agent::survey() {
  if (!workshop_.view) co_return {};
  auto description = co_await engine::describe_node(workshop_.engine);
  if (!description) co_return pass_on(description);
  protocol::NodeReport report = workshop_.outbox.report();
  report.description = std::move(description->node);
  workshop_.health.set_live_restore(description->has_live_restore);
  workshop_.outbox.set_report(std::move(report));

  const auto census = co_await take_census(workshop_.engine);
  if (!census) co_return pass_on(census);
  const auto with_files = co_await workshop_.files.list();
  for (auto& [id, runner] : runners_) runner.look_again();
  for (const auto& [task, sighting] : *census) look_at(task, sighting.container);
  for (const TaskId& task : with_files) look_at(task, "");
  guests_.look_again();
  sweep_due_.nudge();
  co_return {};
}

Async<> Agent::keep_sweeping() {
  io::Backoff backoff{200ms, 10s};
  co_await sweep_due_.wait();
  while (true) {
    const Ptr<View> view = workshop_.view;
    is_swept_ = false;
    const auto swept = co_await sweep();
    is_swept_ = swept && view == workshop_.view;
    if (is_standing_down_) view_changed_.nudge();
    if (swept) {
      backoff.reset();
      co_await sweep_due_.wait();
    } else {
      log::debug("{}", swept.error().message);
      co_await sweep_due_.wait_until(io::now() + backoff.next());
    }
  }
}

Async<Result<>> Agent::sweep() {
  auto sweeping = workshop_.networks.sweep([this](const NetworkId& id) { return needed_networks_.contains(id); },
                                           [this] { sweep_due_.nudge(); });
  const auto swept = co_await sweeping;
  if (!swept || !is_standing_down_) co_return swept;
  const auto census = co_await take_census(workshop_.engine);
  if (!census) co_return pass_on(census);
  if (!census->empty() || !runners_.empty()) co_return fail(ErrorKind::conflict, "containers are still being removed");
  co_return {};
}

Async<> Agent::keep_reach_current() {
  while (true) {
    reach_ = co_await workshop_.data_plane.survey();
    report_problems();
    co_await reach_due_.wait_until(io::now() + problem_interval);
  }
}

void Agent::report_problems() {
  const EngineHealth& health = workshop_.health;
  if (!health.is_known()) return;
  std::vector<std::string> problems = workshop_.data_plane.problems();
  std::ranges::copy(socket_mounts_.problems(), std::back_inserter(problems));
  for (const std::string& error :
       {health.trouble(), workshop_.apply_error, health.is_away() ? "" : volumes_.problem()}) {
    if (!error.empty()) problems.push_back(error);
  }
  const protocol::NodeReport& report = workshop_.outbox.report();
  for (const std::string& problem : problems) {
    if (std::ranges::find(report.problems, problem) == report.problems.end()) log::warning("{}", problem);
  }
  // A stray is gone when the router has dropped it, and its runner has removed its container.
  if (workshop_.applied != 0)
    std::erase_if(strays_, [this](const auto& stray) { return !runners_.contains(stray.first); });
  workshop_.outbox.set_report({report.description, std::move(problems), health.is_lost(io::now()), health.is_away(),
                               reach_, workshop_.view ? workshop_.view->topology.stamp.epoch : 0, addresses_of(strays_),
                               volumes_.report()});
}

Async<> Agent::until_clean() {
  while (is_standing_down_ && !is_cleared_) co_await workshop_.progressed.wait();
}

Async<> Agent::until_first_view() {
  while (!view() || workshop_.applied == 0) co_await workshop_.progressed.wait();
}

Async<Result<engine::Opened>> Agent::open_logs(const TaskId& task, const std::string& query) {
  const auto order = find_order(view(), task);
  if (!order) co_return fail(ErrorKind::not_found, "task {} is not on this node", task);
  const std::string name = io::escape(task_name(order->task, order->blueprint));
  io::Request request{.method = "GET", .target = fmt::format("/containers/{}/logs?{}", name, query)};
  auto opened = co_await workshop_.engine.open_checked(std::move(request));
  co_return opened;
}

}  // namespace shoal::agent
