#include "migration/participant/participant.hpp"

#include "base/log.hpp"
#include "migration/channel/manager_link.hpp"
#include "migration/engine/engine_config.hpp"

namespace shoal::migration {
namespace {

constexpr Duration step_wait = 5s;
constexpr std::size_t max_concurrent_containers = 16;

// The phases in which a step may be taken. A later phase than its own makes it do nothing.
std::pair<Phase, Phase> phases_for(Step step) {
  switch (step) {
    case Step::survey: return {Phase::enrolled, Phase::enrolled};
    case Step::prepare:
    case Step::release: return {Phase::enrolled, Phase::prepared};
    case Step::swap: return {Phase::prepared, Phase::joined};
    case Step::commit: return {Phase::swapped, Phase::joined};
    case Step::join:
    case Step::confirm: return {Phase::committed, Phase::joined};
    case Step::leave: return {Phase::prepared, Phase::restored};
    case Step::restore: return {Phase::leaving, Phase::restored};
    default: return {Phase::enrolled, Phase::restored};
  }
}

struct Outcomes {
  io::Semaphore permits{max_concurrent_containers};
  std::vector<Error> errors;
};

Async<> act_on(Container container, std::function<Async<Result<>>(Container)> action, Outcomes& outcomes) {
  const auto permit = co_await outcomes.permits.acquire();
  const auto done = co_await action(container);
  if (!done) outcomes.errors.push_back(propagate(done, "container " + container.name).error());
}

}  // namespace

Participant::Participant(Dependencies dependencies)
    : parts_(std::move(dependencies)), journal_(parts_.dir + "/enrolment.json", worker_) {}

Result<> Participant::resume() {
  if (auto loaded = journal_.load(); !loaded || journal_->phase == Phase::none) return loaded;
  connect_to_managers();
  // The engine may be stopped, so this does not wait for the coordinator.
  if (journal_->phase == Phase::committing) {
    begin(journal_->coordinator, Step::commit, {});
    return {};
  }
  return restore_config(journal_->engine.config_file);
}

void Participant::connect_to_managers() {
  manager_links_.clear();
  for (const HostPort& address : journal_->managers)
    manager_links_.emplace_back(
        serve_manager(address, journal_->credentials, std::bind_front(&Participant::take, this)));
}

Async<Result<>> Participant::enrol(EngineCommands commands) {
  const auto lock = co_await step_lock_.acquire();
  if (journal_->phase > Phase::enrolled) {
    if (commands.stop.empty() || commands.start.empty())
      co_return fail(ErrorKind::conflict, "this node has been enrolled and imported already; see `docker info`");
    Enrolment edited = *journal_;
    edited.engine.commands = std::move(commands);
    auto saved = co_await journal_.save(std::move(edited));
    co_return saved;
  }
  if (parts_.membership.status().state != LocalState::inactive)
    co_return fail(ErrorKind::conflict, "this node is in a Shoal cluster already, so there is nothing to import");
  if (!parts_.agent.has_router())
    co_return fail(ErrorKind::unsupported, "a relay node cannot be imported; start Shoal without --dataplane relay");
  if (commands.stop.empty() && commands.start.empty()) commands = journal_->engine.commands;
  auto enrolment = co_await make_enrolment(parts_.engine, worker_, std::move(commands));
  if (!enrolment) co_return propagate(enrolment);
  const auto saved = co_await journal_.save(std::move(*enrolment));
  if (saved) connect_to_managers();
  co_return saved;
}

Async<Result<>> Participant::forget() {
  const auto lock = co_await step_lock_.acquire();
  const Phase phase = journal_->phase;
  if (phase == Phase::none)
    co_return fail(ErrorKind::conflict, "this node is not enrolled, so there is nothing to forget");
  if (phase > Phase::prepared && phase != Phase::joined) {
    co_return fail(
        ErrorKind::conflict,
        "this node is between Swarm and Shoal; finish with `sudo shoal import --go` or `--undo` on a manager");
  }
  const auto erase_copy = std::bind_front(io::remove_all, directory().saved_path());
  auto forgetting = phase == Phase::joined ? worker_.run(erase_copy) : release();
  const Result<> forgotten = co_await forgetting;
  if (!forgotten) co_return forgotten;
  manager_links_.clear();
  co_return journal_.erase();
}

Result<> Participant::check_may_order(const NodeId& caller, Step step) const {
  const Phase phase = journal_->phase;
  const auto [first, last] = phases_for(step);
  const bool is_preparing = phase == Phase::prepared;
  if (phase < first || phase > last || (is_preparing && step < Step::leave && caller != journal_->coordinator)) {
    return fail(ErrorKind::conflict,
                "it cannot {} while it is {} for another import; let that one end, or run `sudo shoal import --undo`",
                step, phase);
  }
  // A manager that Shoal has since demoted or removed still has Swarm's certificate. A node that has had no view yet
  // knows its manager only by an address.
  const std::vector<RemoteManager> managers = parts_.membership.status().managers;
  const auto may_be_caller = [&](const RemoteManager& manager) {
    return manager.node.empty() || manager.node == caller;
  };
  if (step != Step::leave || managers.empty() || std::ranges::any_of(managers, may_be_caller)) return {};
  return fail(ErrorKind::forbidden, "it takes that order only from a manager; run `sudo shoal import --undo` on one");
}

Async<Result<std::optional<Reply>>> Participant::take(NodeId caller, Step step, Order order) {
  if (step == Step::ping) co_return Reply{};
  // This must not wait for a step that is stuck, since an undo is the way out of that.
  if (step == Step::check_undo) {
    auto reply = co_await preview_undo();
    if (!reply) co_return propagate(reply);
    co_return std::move(*reply);
  }
  const bool is_running = latest_run_ && latest_run_->step == step && !latest_run_->outcome;
  const std::shared_ptr<Run> run = is_running ? latest_run_ : begin(caller, step, std::move(order));
  const Instant deadline = io::now() + step_wait;
  while (!run->outcome && io::now() < deadline) co_await run_ended_.wait_until(deadline);
  if (!run->outcome) co_return std::nullopt;
  if (!*run->outcome) co_return propagate(*run->outcome);
  co_return **run->outcome;
}

std::shared_ptr<Participant::Run> Participant::begin(NodeId caller, Step step, Order order) {
  latest_run_ = std::make_shared<Run>(step);
  runs_.spawn(run(latest_run_, std::move(caller), std::move(order)));
  return latest_run_;
}

Async<> Participant::run(std::shared_ptr<Run> run, NodeId caller, Order order) {
  const auto lock = co_await step_lock_.acquire();
  log::debug("import: taking the step {}", run->step);
  reply_ = {};
  Result<> outcome = check_may_order(caller, run->step);
  if (outcome) outcome = co_await dispatch(run->step, caller, std::move(order));
  if (!outcome) log::debug("import: the step {} failed: {}", run->step, outcome.error().message);
  run->outcome = outcome ? Result<Reply>{std::move(reply_)} : propagate(outcome);
  run_ended_.notify_all();
}

Async<Result<>> Participant::dispatch(Step step, NodeId caller, Order order) {
  switch (step) {
    case Step::prepare: return prepare(std::move(caller), std::move(order));
    case Step::release: return release();
    case Step::swap: return swap();
    case Step::commit: return commit();
    case Step::join: return join();
    case Step::confirm: return confirm();
    case Step::leave: return leave();
    case Step::restore: return restore();
    case Step::unlock: return unlock(std::move(order.unlock_key));
    case Step::resume: return start_plain_containers();
    case Step::ping:
    case Step::check_undo:
    case Step::survey: break;
  }
  return survey();
}

Async<Result<>> Participant::enter(Phase phase) {
  Enrolment edited = *journal_;
  if (std::exchange(edited.phase, phase) == phase) co_return {};
  if (phase == Phase::joined) edited.topology.clear();
  if (phase == Phase::enrolled)
    edited = {phase, edited.self, edited.credentials, edited.managers, edited.swarm_port, edited.engine};
  auto saved = co_await journal_.save(std::move(edited));
  if (saved) log::info("import: this node is now {}", phase);
  co_return saved;
}

// Unless it `must_succeed`, a container that the engine refuses is only a warning, so that it holds up no other.
Async<Result<>> Participant::for_each(Containers containers, ContainerAction action, bool must_succeed) {
  Outcomes outcomes;
  std::vector<Async<>> actions;
  for (Container& container : containers) actions.push_back(act_on(std::move(container), action, outcomes));
  co_await io::when_all(std::move(actions));
  for (const Error& error : outcomes.errors) {
    if (must_succeed || error.kind == ErrorKind::unavailable || error.kind == ErrorKind::timed_out)
      co_return Failure{error};
    log::warning("import: {}", error.message);
    reply_.warnings.push_back(error.message);
  }
  co_return {};
}

Async<Result<>> Participant::remove_tasks_except(std::set<TaskId> spared) {
  auto containers = co_await survey_containers(parts_.engine, parts_.redirect);
  if (!containers) co_return propagate(containers);
  std::erase_if(*containers,
                [&](const Container& container) { return container.task.empty() || spared.contains(container.task); });
  auto removal = for_each(std::move(*containers), std::bind_front(stop_and_remove, std::ref(parts_.engine)), true);
  auto removed = co_await removal;
  co_return removed;
}

Containers Participant::kept_tasks() const {
  Containers tasks = journal_->kept;
  std::erase_if(tasks, [](const Container& container) { return container.task.empty(); });
  return tasks;
}

}  // namespace shoal::migration
