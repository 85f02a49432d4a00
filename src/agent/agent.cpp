#include "agent/agent.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "engine/describe.hpp"
#include "io/url.hpp"

namespace shoal::agent {
namespace {

// Events do the work. These intervals only bound how long a change that caused none goes unseen.
constexpr Duration survey_interval = 30s;
constexpr Duration problem_interval = 1s;
// Long enough for the engine to be restarted.
constexpr Duration engine_patience = 15s;

bool is_older(const Stamp& stamp, const Stamp& than) {
  return stamp.cluster == than.cluster && std::tie(stamp.epoch, stamp.revision) < std::tie(than.epoch, than.revision);
}

bool has_lost_a_network(const Topology& before, const Topology& after) {
  return std::ranges::any_of(before.networks,
                             [&after](const auto& entry) { return !after.networks.contains(entry.first); });
}

}  // namespace

Agent::Agent(engine::Client& engine, network::DataPlane& data_plane, engine::SocketRedirect redirect,
             std::string files_folder)
    : workshop_(engine, data_plane, std::move(redirect), std::move(files_folder)),
      watch_(engine, {.task_changed = std::bind_front(&Agent::look_at, this),
                      .other_container_changed =
                          [this] {
                            if (workshop_.view && !workshop_.view->leases.empty()) guests_.look_again();
                          },
                      .anything_may_have_changed = [this] { survey_due_.nudge(); }}) {
  loops_.spawn(keep_network_applied());
  loops_.spawn(keep_surveying());
  loops_.spawn(keep_sweeping());
}

Ptr<View> Agent::view() const { return is_standing_down_ ? nullptr : workshop_.view; }

Result<> Agent::accept(View view) {
  const Stamp& stamp = view.topology.stamp;
  const Ptr<Topology> known = workshop_.data_plane.topology();
  if (known && is_older(stamp, known->stamp)) {
    return fail(ErrorKind::conflict,
                "the manager is at revision {}, but this node has seen {}, so the manager's data was replaced by an "
                "older copy; put the current data back, or run `docker swarm leave` here and join again",
                stamp.revision, known->stamp.revision);
  }
  is_standing_down_ = false;
  adopt(std::move(view));
  return {};
}

void Agent::stand_down() {
  is_standing_down_ = true;
  is_swept_ = is_cleared_ = false;
  adopt({});
  survey_due_.nudge();
}

void Agent::settle(Revision revision) {
  workshop_.settled = revision;
  workshop_.progressed.notify_all();
}

void Agent::adopt(View view) {
  const Ptr<View> before = std::exchange(workshop_.view, share(std::move(view)));
  const View& after = *workshop_.view;
  if (!before || before->topology.stamp.cluster != after.topology.stamp.cluster) {
    workshop_.applied = workshop_.settled = 0;
    survey_due_.nudge();
  }
  if (before && before->leases != after.leases) guests_.look_again();
  if (before && has_lost_a_network(before->topology, after.topology)) sweep_due_.nudge();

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

void Agent::look_at(const TaskId& task, const std::string& container) {
  if (!workshop_.view) return;
  const auto on_gone = [this, task] {
    runners_.erase(task);
    if (!is_swept_) sweep_due_.nudge();
  };
  const auto [runner, is_new] = runners_.try_emplace(task, workshop_, task, container, on_gone);
  if (!is_new) runner->second.look_again();
}

Async<> Agent::keep_network_applied() {
  io::Backoff backoff{100ms, 5s};
  Ptr<View> applied;
  while (true) {
    report_problems();
    // Containers go before the links that they hold.
    const bool is_due = is_standing_down_ ? is_swept_ && !is_cleared_ : workshop_.view != applied;
    if (!is_due) {
      co_await view_changed_.wait_until(io::now() + problem_interval);
      continue;
    }
    const Ptr<View> view = workshop_.view;
    auto changing =
        is_standing_down_ ? workshop_.data_plane.clear() : workshop_.data_plane.apply({view, &view->topology});
    const auto changed = co_await changing;
    workshop_.apply_error = changed ? "" : changed.error().message;
    if (!changed) {
      report_problems();
      co_await io::sleep_for(backoff.next());
      continue;
    }
    backoff.reset();
    applied = view;
    is_cleared_ = is_standing_down_ && view == workshop_.view;
    if (view->topology.stamp.cluster == workshop_.view->topology.stamp.cluster) {
      workshop_.applied = view->topology.stamp.revision;
      workshop_.outbox.set_applied(workshop_.applied);
    }
    workshop_.progressed.notify_all();
  }
}

Async<> Agent::keep_surveying() {
  io::Backoff backoff{500ms, 2s};
  while (true) {
    const auto surveyed = co_await survey();
    if (engine_error_.empty()) engine_failing_since_ = io::now();
    engine_error_ = surveyed ? "" : surveyed.error().message;
    report_problems();
    if (surveyed) backoff.reset();
    co_await survey_due_.wait_until(io::now() + (surveyed ? survey_interval : backoff.next()));
  }
}

Async<Result<>> Agent::survey() {
  if (!workshop_.view) co_return {};
  auto description = co_await engine::describe_node(workshop_.engine);
  if (!description) co_return pass_on(description);
  protocol::NodeReport report = workshop_.outbox.report();
  report.description = std::move(*description);
  workshop_.outbox.set_report(std::move(report));

  const auto census = co_await take_census(workshop_.engine);
  if (!census) co_return pass_on(census);
  const auto with_files = co_await workshop_.files.list();
  for (auto& [id, runner] : runners_) runner.look_again();
  for (const auto& [task, container] : *census) look_at(task, container);
  for (const TaskId& task : with_files) look_at(task, "");
  guests_.look_again();
  sweep_due_.nudge();
  co_return {};
}

Async<> Agent::keep_sweeping() {
  io::Backoff backoff{200ms, survey_interval};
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
  auto sweeping =
      workshop_.networks.sweep([this](const NetworkId& id) { return workshop_.view->topology.networks.contains(id); });
  const auto swept = co_await sweeping;
  if (!swept || !is_standing_down_) co_return swept;
  const auto census = co_await take_census(workshop_.engine);
  if (!census) co_return pass_on(census);
  if (!census->empty() || !runners_.empty()) co_return fail(ErrorKind::conflict, "containers are still being removed");
  co_return {};
}

void Agent::report_problems() {
  std::vector<std::string> problems = workshop_.data_plane.problems();
  for (const std::string* error : {&engine_error_, &workshop_.apply_error}) {
    if (!error->empty()) problems.push_back(*error);
  }
  const protocol::NodeReport& report = workshop_.outbox.report();
  const bool has_lost_engine = !engine_error_.empty() && io::now() - engine_failing_since_ > engine_patience;
  if (problems == report.problems && has_lost_engine == report.has_lost_engine) return;
  for (const std::string& problem : problems) {
    if (std::ranges::find(report.problems, problem) == report.problems.end()) log::warning("{}", problem);
  }
  workshop_.outbox.set_report({report.description, std::move(problems), has_lost_engine});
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
