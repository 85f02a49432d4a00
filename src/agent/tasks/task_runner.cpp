#include "agent/tasks/task_runner.hpp"

#include <algorithm>
#include <utility>

#include "agent/tasks/lan_addresses.hpp"
#include "base/log.hpp"
#include "model/objects/health.hpp"
#include "model/validate/labels.hpp"
#include "model/volumes/storage.hpp"

namespace shoal::agent {
namespace {

// How long requests in flight get to finish.
constexpr Duration drain_timeout = 2s;
constexpr Duration drain_poll_interval = 50ms;
// Keeps the runner from spinning if a new link is deleted again at once.
constexpr Duration relink_pause = 200ms;
// How long an engine that answers may take to begin a start. From then on, an inspection waits for that start's end.
constexpr Duration pending_start_timeout = 2s;

// Whether the engine failed to answer, as opposed to refusing.
bool is_transient(const Error& error) {
  return error.kind == ErrorKind::unavailable || error.kind == ErrorKind::timed_out;
}

Async<Result<>> do_nothing() { co_return {}; }

bool takes_over_volume(const AssignedTask& assigned) {
  const TaskId& predecessor = assigned.task.predecessor;
  return !predecessor.empty() && find_in(assigned.view->assignments, predecessor) == nullptr &&
         std::ranges::any_of(assigned.task_template.spec.container.mounts, is_lasting_volume);
}

// The status messages that Swarm uses.
std::string_view message_for(TaskState state) {
  switch (state) {
    case TaskState::ready: return "prepared";
    case TaskState::running:
    case TaskState::failed: return "started";
    case TaskState::complete: return "finished";
    case TaskState::rejected: return "preparing";
    default: return to_string(state);
  }
}

}  // namespace

TaskRunner::TaskRunner(TaskContext& context, TaskId task, std::string container, std::function<void()> on_gone)
    : context_(context), id_(std::move(task)), reference_(std::move(container)), job_(run(), std::move(on_gone)) {}

Async<> TaskRunner::run() {
  io::Backoff backoff{200ms, 10s};
  while (true) {
    const auto step = co_await advance();
    last_error_ = step ? "" : step.error().message;
    if (!step) {
      log::debug("task {}: {}", id_, step.error().message);
      if (!is_terminal(status_.state)) report(status_.state, step.error().message);
      co_await wake_signal_.wait_until(io::now() + backoff.next());
      continue;
    }
    backoff.reset();
    if (*step == Step::forget) break;
    if (*step == Step::wait || *step == Step::release) co_await wake_signal_.wait();
    if (*step == Step::relink) co_await io::sleep_for(relink_pause);
  }
  context_.outbox.forget(id_);
}

Async<Result<Step>> TaskRunner::advance() {
  const auto inspected = co_await inspect();
  if (!inspected) co_return propagate(inspected);
  const std::optional<AssignedTask> assigned = find_assigned_task(context_.state.view, id_);
  const Decision decision = next_step(observe(assigned));
  // While a step is being retried, the reason why its last attempt failed stays on show.
  const bool is_retry = decision.state == status_.state && decision.step != Step::wait && decision.error.empty();
  if (decision.state && !is_retry) report(*decision.state, decision.error);
  const auto taken = co_await take_step(decision.step, assigned);
  if (taken) co_return decision.step;

  const bool is_setting_up = decision.step == Step::pull || decision.step == Step::create ||
                             decision.step == Step::connect || decision.step == Step::start;
  if (!is_setting_up || is_transient(taken.error())) co_return propagate(taken);
  report(decision.step == Step::start ? TaskState::failed : TaskState::rejected, taken.error().message);
  co_return decision.step;
}

Async<Result<>> TaskRunner::inspect() {
  while (!reference_.empty()) {
    auto inspected = co_await engine::inspect_container(context_.engine, reference_);
    if (!inspected) co_return propagate(inspected);
    container_ = std::move(*inspected);
    const auto assigned = find_assigned_task(context_.state.view, id_);
    if (container_ || !assigned) break;
    // The stored ID is outdated if an earlier daemon created the container again, and did not get to report that.
    const std::string name = task_name(assigned->task, assigned->task_template);
    if (std::exchange(reference_, name) == name) break;
  }
  co_return {};
}

// Collects the state machine's input from the view and the inspected container.
ObservedState TaskRunner::observe(const std::optional<AssignedTask>& assigned) {
  ObservedState observed{.container = container_};
  if (assigned) {
    const TaskStatus& stored = assigned->task.status;
    if (merge_stored_status(status_, stored, std::exchange(stored_state_, stored.state)))
      context_.outbox.set_status(id_, status_);
    was_unhealthy_ |= assigned->task.status.unhealthy;  // An earlier daemon may have seen it.
    if (assigned->task.desired == TaskState::ready) may_have_pending_start_ = false;
    observed.desired = assigned->task.desired;
    observed.takes_over_volume = takes_over_volume(*assigned);
    observed.lacks_networks = container_ && lacks_networks(context_, *assigned, *container_);
    observed.has_lost_links = !broken_networks(context_, *assigned).empty();
  }
  if (container_) {
    reference_ = container_->id;
    was_unhealthy_ |= container_->phase == engine::Phase::running && container_->health == engine::Health::unhealthy;
    // Keep the first output: checks continue while the container stops, and then fail only because it is stopping.
    if (was_unhealthy_ && check_output_.empty()) check_output_ = container_->check_output;
  }
  if (!container_ || container_->phase != engine::Phase::exited)
    shutdowns_survived_ = context_.state.health.shutdowns();
  observed.reached = status_.state;
  observed.was_unhealthy = was_unhealthy_;
  observed.was_restarted = was_restarted_;
  observed.check_output = check_output_;
  observed.was_interrupted = shutdowns_survived_ != context_.state.health.shutdowns();
  return observed;
}

Async<Result<>> TaskRunner::take_step(Step step, const std::optional<AssignedTask>& assigned) {
  switch (step) {
    case Step::pull: return pull_ahead(*assigned);
    case Step::create: return create(*assigned);
    case Step::connect: return connect_networks(context_, *assigned, *container_);
    case Step::start: return start(*assigned);
    case Step::relink: return relink(context_, *assigned, *container_);
    case Step::stop: return stop(assigned);
    case Step::remove: return remove();
    case Step::release:
    case Step::forget: return context_.files.remove(id_);
    case Step::wait: break;
  }
  return do_nothing();
}

Async<Result<>> TaskRunner::pull(const AssignedTask& assigned) {
  const TaskSpec& spec = assigned.task_template.spec;
  auto providing = local_image_of(assigned.task_template.service_labels, spec).empty()
                       ? context_.images.provide(spec.container.image, assigned.assignment.registry_auth)
                       : context_.local_images.provide(spec.container.image);
  auto pulling = io::race(std::move(providing), until_unwanted());
  auto pulled = co_await pulling;
  co_return pulled;
}

Async<Result<>> TaskRunner::pull_ahead(const AssignedTask& assigned) {
  auto pulled = co_await pull(assigned);
  has_pulled_ahead_ = pulled && is_still_wanted();
  if (has_pulled_ahead_) report(TaskState::ready, "");
  co_return pulled;
}

Async<Result<>> TaskRunner::create(const AssignedTask& assigned) {
  Result<> pulled;
  if (!std::exchange(has_pulled_ahead_, false)) pulled = co_await pull(assigned);
  if (!pulled || !is_still_wanted()) co_return pulled;
  reference_ = task_name(assigned.task, assigned.task_template);
  auto created = co_await create_container(context_, assigned);
  if (created) may_have_pending_start_ = false;
  co_return created;
}

Async<Result<>> TaskRunner::start(const AssignedTask& assigned) {
  // The engine also starts a container that has exited, so a second request could run a short task twice. Let a pending
  // one take effect, and then inspect the container again.
  if (std::exchange(may_have_pending_start_, false)) {
    auto waiting = io::with_timeout(pending_start_timeout, "an earlier start", until_unwanted());
    co_await waiting;
    co_return {};
  }
  if (!assigned.task.interfaces.empty()) {
    // Other nodes must know the address before the task sends to them, and this node before the engine asks for a link.
    co_await context_.state.until_settled(assigned.task.barrier_revision);
    if (context_.state.applied < assigned.task.barrier_revision) {
      co_return fail(ErrorKind::unavailable, "waiting for this node's network: {}", context_.state.apply_error);
    }
  }
  // A container that is only created does not keep `docker network prune` from taking its networks.
  const auto ensured = co_await ensure_networks(context_, assigned);
  if (!ensured) co_return ensured;
  const auto linked = co_await link_files(context_, assigned, container_->id);
  if (!linked) co_return linked;
  const auto lan_claims = co_await choose_lan_addresses(context_, assigned, container_->id);
  if (!lan_claims) co_return propagate(lan_claims);
  const auto permit = co_await context_.acquire_setup_permit();
  if (!is_still_wanted()) co_return {};
  auto starting = engine::start_container(context_.engine, container_->id);
  auto guarded = context_.data_plane.start_container(assigned.task.interfaces, std::move(starting));
  const auto started = co_await guarded;
  may_have_pending_start_ = !started;
  if (!started) co_return propagate(started, "starting container failed");
  co_return {};
}

Async<Result<>> TaskRunner::stop(const std::optional<AssignedTask>& assigned) {
  const bool was_a_backend = assigned && status_.state == TaskState::running && !assigned->task.interfaces.empty();
  if (was_a_backend && assigned->assignment.drain && !was_unhealthy_ && !stopping_since_) {
    co_await context_.state.until_settled(assigned->task.barrier_revision);
    co_await until_drained(*assigned);
  }
  if (!stopping_since_) stopping_since_ = io::now();
  auto stopped = co_await engine::stop_container(context_.engine, *container_);
  // If the stop failed and the grace period is over, kill the container.
  if (!stopped && io::now() - *stopping_since_ >= container_->stop_timeout)
    stopped = co_await engine::kill_container(context_.engine, container_->id);
  if (!stopped) co_return propagate(stopped, "stopping its container");
  stopping_since_.reset();
  co_return {};
}

// As on Swarm, anonymous volumes go with a task that the cluster has dropped, but stay when the node leaves. A node
// that has left has no ID in its view, and has a new one if it has joined again before the removal succeeds.
Async<Result<>> TaskRunner::remove() {
  const NodeId& self = context_.state.view->topology.settings.self;
  const bool keeps_volumes = self.empty() || to_string(self) != container_->node;
  return engine::remove_container(context_.engine, container_->id, keeps_volumes);
}

Async<Result<>> TaskRunner::until_unwanted() {
  while (is_still_wanted()) co_await context_.state.progressed.wait();
  co_return {};
}

Async<> TaskRunner::until_drained(const AssignedTask& assigned) {
  const Endpoint* endpoint = find_in(assigned.view->topology.endpoints, id_);
  const Instant deadline = io::now() + drain_timeout;
  while (endpoint != nullptr && io::now() < deadline) {
    const bool is_busy = co_await context_.data_plane.has_connections(*endpoint);
    if (!is_busy) co_return;
    co_await io::sleep_for(drain_poll_interval);
  }
}

bool TaskRunner::runs(const std::string& container) const {
  return container_ && container_->id == container && status_.state >= TaskState::starting &&
         !is_terminal(status_.state);
}

bool TaskRunner::is_still_wanted() const {
  const auto assigned = find_assigned_task(context_.state.view, id_);
  return assigned && is_wanted(assigned->task.desired);
}

void TaskRunner::report(TaskState state, std::string error) {
  if (state < status_.state) return;
  // A leader of release 0.1 recognises an unhealthy task by this exact text, and would otherwise send it traffic. So a
  // failure to stop or inspect the container is shown only through `last_error`.
  if (was_unhealthy_ && !is_terminal(state)) error = unhealthy_error;
  TaskStatus status{.timestamp = status_.timestamp,
                    .state = state,
                    .message = std::string{message_for(state)},
                    .error = std::move(error),
                    .container = status_.container,
                    .unhealthy = was_unhealthy_};
  if (container_) status.container = ContainerStatus{container_->id, container_->pid, container_->exit_code};
  status.exposed_ports = container_ ? container_->exposed_ports : status_.exposed_ports;
  if (status == status_) return;
  status_ = std::move(status);
  log::debug("task {} is {}", id_, state);
  context_.outbox.set_status(id_, status_);
}

}  // namespace shoal::agent
