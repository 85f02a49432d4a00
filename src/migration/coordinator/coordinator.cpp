#include "migration/coordinator/coordinator.hpp"

#include "base/log.hpp"

namespace shoal::migration {

Fields<Coordination> Coordination::fields() {
  return {field<&Coordination::stage>("Stage"), field<&Coordination::checked>("Checked"),
          field<&Coordination::way_back>("WayBack")};
}

Coordinator::Coordinator(Dependencies dependencies, Participant& participant)
    : parts_(std::move(dependencies)),
      participant_(participant),
      journal_(parts_.dir + "/coordination.json", worker_) {}

Result<> Coordinator::resume() {
  auto resumed = journal_.load();
  if (resumed) resumed = listen();
  if (!resumed) return resumed;
  if (stage() == Stage::preparing) start(roll_back());
  if (stage() == Stage::moving) start(finish_move());
  if (stage() >= Stage::leaving) start(return_to_swarm(*journal_, ""));
  return {};
}

Result<> Coordinator::listen() {
  if (progress_.is_running) return {};
  links_.reset();
  const Enrolment& enrolment = participant_.enrolment();
  if (enrolment.swarm_port == 0) return {};
  auto links = NodeLinks::open(enrolment.swarm_port, enrolment.credentials);
  if (!links) return propagate(links);
  links_ = std::move(*links);
  return {};
}

Result<> Coordinator::forget() {
  job_ = {};
  progress_ = {};
  links_.reset();
  return journal_.erase();
}

Result<> Coordinator::check_is_manager() const {
  if (links_) return {};
  if (participant_.enrolment().phase == Phase::none)
    return fail(ErrorKind::conflict, "this node is not enrolled; run `sudo shoal import` on every node first");
  return fail(ErrorKind::conflict,
              "this node was enrolled as a worker; run this on one of the Swarm's managers, or enrol it again if it "
              "has become one");
}

void Coordinator::start(Async<Result<>> work) {
  job_ = {};
  is_rolling_back_ = false;
  progress_ = {.is_running = true};
  job_ = io::Job{run(std::move(work))};
}

Async<> Coordinator::run(Async<Result<>> work) {
  const auto outcome = co_await work;
  progress_.is_running = is_rolling_back_ = false;
  progress_.problem = outcome ? "" : outcome.error().message;
  if (!outcome) log::warning("import: {}", progress_.problem);
}

void Coordinator::say(std::string line) {
  if (std::ranges::count(progress_.lines, line) > 0) return;
  log::info("import: {}", line);
  progress_.lines.push_back(std::move(line));
}

Async<Result<>> Coordinator::enter(Stage stage) {
  Coordination edited = *journal_;
  edited.stage = stage;
  if (stage == Stage::idle) edited.way_back = {};
  if (stage >= Stage::moving) edited.checked.clear();
  return journal_.save(std::move(edited));
}

// Fails only if another manager has undone the move meanwhile.
Async<Result<>> Coordinator::keep_trying(std::function<Async<Result<>>()> attempt) {
  io::Backoff backoff{200ms, 2s};
  while (true) {
    const auto outcome = co_await attempt();
    const std::string problem = outcome ? "" : outcome.error().message;
    if (std::exchange(progress_.problem, problem) != problem && !outcome) log::warning("import: {}", problem);
    if (outcome) co_return {};
    const Phase phase = participant_.enrolment().phase;
    if (stage() == Stage::moving && (phase < Phase::prepared || phase > Phase::joined)) {
      std::ignore = co_await enter(Stage::idle);
      co_return fail(ErrorKind::conflict, "another manager has undone the import");
    }
    co_await io::sleep_for(backoff.next());
  }
}

Async<Result<>> Coordinator::keep_ordering(Step step) {
  return keep_trying([this, step] { return order_all(step, to_each_node()); });
}

Async<> Coordinator::call(NodeId node, Step step, Order order, Replies& replies) {
  if (node != participant_.enrolment().self) {
    auto reply = co_await links_->call(node, step, std::move(order));
    replies.emplace(node, std::move(reply));
    co_return;
  }
  while (!replies.contains(node)) {
    auto reply = co_await participant_.take(node, step, order);
    if (!reply || *reply) replies.emplace(node, reply ? Result<Reply>{std::move(**reply)} : propagate(reply));
  }
}

Async<Coordinator::Replies> Coordinator::call_all(Step step, Orders orders) {
  Replies replies;
  std::vector<Async<>> calls;
  for (auto& [node, order] : orders) calls.push_back(call(node, step, std::move(order), replies));
  co_await io::when_all(std::move(calls));
  co_return replies;
}

Async<Result<>> Coordinator::order_all(Step step, Orders orders) {
  const Replies replies = co_await call_all(step, std::move(orders));
  Result<> outcome;
  for (const auto& [node, reply] : replies) {
    const std::string& hostname = journal_->way_back.nodes.at(node).hostname;
    if (!reply) outcome = propagate(reply, "node " + hostname);
    for (const std::string& warning : reply.value_or(Reply{}).warnings)
      say(fmt::format("Warning: node {}: {}", hostname, warning));
  }
  co_return outcome;
}

Coordinator::Orders Coordinator::to_each_node() const {
  Orders orders;
  for (const auto& [id, node] : journal_->way_back.nodes) orders[id] = {};
  return orders;
}

Availabilities Coordinator::original_availabilities() const {
  Availabilities original;
  for (const auto& [id, node] : journal_->way_back.nodes) original[id] = node.availability;
  return original;
}

Availabilities Coordinator::all_paused() const {
  Availabilities paused = original_availabilities();
  for (auto& [id, availability] : paused) availability = std::max(availability, Availability::pause);
  return paused;
}

}  // namespace shoal::migration
