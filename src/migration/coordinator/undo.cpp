// The coordinator's side of `shoal import --undo`.
//
// Swarm comes back with every node paused, as the import left it, and has forgotten where volumes are. Each stateful
// service is therefore scaled to zero, and then up by one slot at a time, while only that slot's node is active.
#include "migration/coordinator/coordinator.hpp"

namespace shoal::migration {
namespace {

constexpr Duration shutdown_timeout = 2min;
constexpr Duration report_timeout = 20s;  // For Swarm to learn that its tasks have gone.
constexpr Duration spread_timeout = 5s;
constexpr Duration placement_timeout = 1min;

bool is_under_way(const SwarmTask& task) { return task.state >= TaskState::assigned && !is_terminal(task.state); }

bool has_none_running(const SwarmTasks& tasks) {
  return std::ranges::count(tasks, TaskState::running, &SwarmTask::state) == 0;
}

bool has_none_pending(const SwarmTasks& tasks) {
  return std::ranges::none_of(
      tasks, [](const SwarmTask& task) { return is_wanted(task.desired) && task.state < TaskState::assigned; });
}

std::string describe_unplaced(const swarm::WayBack& way_back, const swarm::StatefulService& service,
                              std::size_t placed) {
  const auto& [slot, node] = service.slots.at(placed);
  return fmt::format(
      "service {} gets only {} of its {} replicas, because Swarm cannot put slot {} on its data{}; see to its "
      "constraints and volumes before you scale it up, or it may start on an old or empty copy",
      service.name, placed, service.slots.size(), slot,
      way_back.nodes.contains(node) ? " on node " + way_back.nodes.at(node).hostname : "");
}

// What Swarm cannot bring back as it is now.
void note_shortfalls(swarm::WayBack& way_back, std::vector<std::string>& losses) {
  for (const swarm::StatefulService& service : way_back.services) {
    if (const std::size_t count = placeable_slots(service, way_back); count < service.slots.size())
      losses.push_back(describe_unplaced(way_back, service, count));
  }
  for (const std::string& name : way_back.half_updated) {
    losses.push_back(fmt::format(
        "service {} starts all its replicas from the spec whose update was paused at the import; deploy a good one",
        name));
  }
  for (const std::string& hostname : pause_drained_nodes_with_data(way_back))
    losses.push_back(
        fmt::format("node {} is paused, and not drained as it was, because it has a replica's data", hostname));
}

Result<> check_has_no_new_node(const Snapshot& state, const swarm::WayBack& way_back) {
  for (const auto& [id, node] : state.all<Node>()) {
    if (way_back.nodes.contains(id)) continue;
    return fail(ErrorKind::conflict,
                "node {} has joined under Shoal, and would go on running its tasks; drain it, and remove it",
                node->description.hostname);
  }
  return {};
}

}  // namespace

// Leaves out the nodes that have been removed under Shoal and are gone. Fails unless all others can return.
Async<Result<>> Coordinator::keep_returning_nodes(swarm::WayBack& way_back, std::vector<std::string>& losses) {
  Orders orders;
  for (const auto& [id, node] : way_back.nodes) orders[id] = {};
  const Replies replies = co_await call_all(Step::check_undo, std::move(orders));
  const Snapshot* state = parts_.membership.snapshot();
  std::set<NodeId> returning;
  for (const auto& [id, reply] : replies) {
    const std::string& hostname = way_back.nodes.at(id).hostname;
    if (failed_with(reply, ErrorKind::not_found) && state != nullptr && state->find(id) == nullptr) {
      losses.push_back(fmt::format("node {} is gone, and Swarm will show it as down", hostname));
      continue;
    }
    if (!reply) co_return propagate(reply, "node " + hostname);
    for (const std::string& loss : reply->warnings) losses.push_back(fmt::format("on node {}, {}", hostname, loss));
    returning.insert(id);
  }
  if (auto quorum = swarm::check_quorum(way_back, returning); !quorum) co_return quorum;
  std::erase_if(way_back.nodes, [&](const auto& entry) { return !returning.contains(entry.first); });
  co_return {};
}

// Brings `way_back` up to date, and finds Swarm's unlock key if none is given.
Async<Result<ImportReport>> Coordinator::plan_undo(swarm::WayBack& way_back, std::string& unlock_key) {
  ImportReport report{.summary = "Every task and every other container restarts, unless it was run with --rm."};
  const LocalStatus status = parts_.membership.status();
  if (status.state == LocalState::locked)
    co_return fail(ErrorKind::conflict, "this manager is locked; run `docker swarm unlock` first");
  if (const Snapshot* state = parts_.membership.snapshot()) {
    if (const auto known = check_has_no_new_node(*state, way_back); !known) co_return propagate(known);
    report.losses = swarm::changes_between(way_back.inventory, swarm::inventory_of(*state));
    swarm::follow_data(way_back, *state);
    if (unlock_key.empty()) unlock_key = state->cluster().unlock_key;
  } else if (stage() != Stage::moving) {
    co_return fail(ErrorKind::conflict,
                   "this node is no running manager, and cannot say where the data is; run this on one that is");
  }
  const auto able = co_await keep_returning_nodes(way_back, report.losses);
  if (!able) co_return propagate(able);
  note_shortfalls(way_back, report.losses);
  const auto opened = SwarmDirectory{participant_.enrolment().engine.root}.credentials(unlock_key);
  if (failed_with(opened, ErrorKind::unauthorized))
    co_return fail(ErrorKind::unauthorized, "Swarm is locked; give the unlock key that it had at the import");
  if (!opened) co_return propagate(opened);
  co_return report;
}

Async<Result<ImportReport>> Coordinator::undo(std::string unlock_key, bool is_preview) {
  if (const auto able = check_is_manager(); !able) co_return propagate(able);
  const Enrolment& own = participant_.enrolment();
  if (stage() == Stage::preparing || stage() >= Stage::leaving) {
    if (is_preview || is_rolling_back_ || (stage() >= Stage::leaving && progress_.is_running)) co_return ImportReport{};
    start(stage() == Stage::preparing ? roll_back() : return_to_swarm(*journal_, unlock_key));
    co_return ImportReport{};
  }
  if (own.phase == Phase::enrolled) {
    job_ = {};
    progress_ = {.lines = {"This cluster runs on Swarm."}};
    co_return ImportReport{};
  }
  Coordination leaving{.stage = Stage::leaving, .way_back = own.way_back};
  auto report = co_await plan_undo(leaving.way_back, unlock_key);
  if (report && !is_preview) start(return_to_swarm(std::move(leaving), std::move(unlock_key)));
  co_return report;
}

Async<Result<>> Coordinator::return_to_swarm(Coordination coordination, std::string unlock_key) {
  auto done = co_await journal_.save(std::move(coordination));
  if (done && stage() == Stage::leaving) {
    say("Stopping the tasks");
    done = co_await keep_ordering(Step::leave);
    say("Restarting the engines with Swarm");
    if (done) done = co_await keep_ordering(Step::restore);
    if (done) done = co_await enter(Stage::placing);
  }
  auto waking = keep_trying(std::bind_front(&Coordinator::until_swarm_is_up, this, unlock_key));
  if (done) done = co_await waking;
  if (done && stage() == Stage::placing) {
    say("Starting each replica on the node that has its data");
    auto placing = keep_trying(std::bind_front(&Coordinator::place_slots, this));
    done = co_await placing;
    if (done) done = co_await enter(Stage::resuming);
  }
  if (done) say("Starting the other containers");
  if (done) done = co_await keep_ordering(Step::resume);
  if (done) done = co_await enter(Stage::idle);
  if (done) say("This cluster runs on Swarm.");
  co_return done;
}

Async<Result<>> Coordinator::until_swarm_is_up(std::string unlock_key) {
  Orders to_managers;
  for (const auto& [id, node] : journal_->way_back.nodes) {
    if (node.is_manager) to_managers[id].unlock_key = unlock_key;
  }
  const auto unlocked = co_await order_all(Step::unlock, std::move(to_managers));
  if (!unlocked) co_return unlocked;
  const auto ready = co_await swarm_.ready_nodes();
  if (!ready) co_return propagate(ready);
  for (const auto& [id, node] : journal_->way_back.nodes) {
    if (!ready->contains(id))
      co_return fail(ErrorKind::unavailable, "node {} has not rejoined Swarm yet", node.hostname);
  }
  co_return {};
}

// On a second attempt their tasks really run, and must end before the slots start again.
Async<Result<>> Coordinator::stop_stateful_services() {
  auto done = co_await swarm_.set_availabilities(all_paused());
  std::set<ServiceId> stateful;
  for (const swarm::StatefulService& service : journal_->way_back.services) {
    stateful.insert(service.id);
    if (done) done = co_await swarm_.scale(service.id, 0);
  }
  if (!done) co_return done;
  const auto have_ended = [&, nodes = journal_->way_back.nodes](const SwarmTasks& tasks) {
    return std::ranges::none_of(tasks, [&](const SwarmTask& task) {
      return stateful.contains(task.service) && nodes.contains(task.node) && is_under_way(task);
    });
  };
  const auto ended = co_await swarm_.until_tasks(have_ended, shutdown_timeout);
  if (!ended) co_return propagate(ended);
  if (!*ended) co_return fail(ErrorKind::timed_out, "Swarm has not stopped the tasks that have volumes");
  co_return {};
}

// Scales the service to `count`, with the new slot on that node, or on any if the ID is empty. Returns whether it
// could.
Async<Result<bool>> Coordinator::place_slot(ServiceId service, std::size_t count, NodeId node) {
  Availabilities wanted = node.empty() ? original_availabilities() : all_paused();
  if (!node.empty()) wanted[node] = Availability::active;
  auto done = co_await swarm_.set_availabilities(wanted);
  if (done) done = co_await swarm_.scale(service, count);
  if (!done) co_return propagate(done);
  const auto are_placed = [&](const SwarmTasks& tasks) {
    return std::cmp_greater_equal(std::ranges::count_if(tasks,
                                                        [&](const SwarmTask& task) {
                                                          return task.service == service && is_wanted(task.desired) &&
                                                                 task.state >= TaskState::assigned;
                                                        }),
                                  count);
  };
  const auto placed = co_await swarm_.until_tasks(are_placed, placement_timeout);
  if (placed && !*placed) done = co_await swarm_.scale(service, count - 1);
  if (!done) co_return propagate(done);
  co_return placed;
}

Async<Result<>> Coordinator::place_slots() {
  auto done = co_await stop_stateful_services();
  if (!done) co_return done;
  // The other services go first, or they would all land on whichever node is active.
  co_await swarm_.until_tasks(has_none_running, report_timeout);
  done = co_await swarm_.set_availabilities(original_availabilities());
  if (!done) co_return done;
  co_await swarm_.until_tasks(has_none_pending, spread_timeout);

  const swarm::WayBack way_back = journal_->way_back;
  for (const swarm::StatefulService& service : way_back.services) {
    std::size_t count = 0;
    for (; count < placeable_slots(service, way_back); ++count) {
      const auto placed = co_await place_slot(service.id, count + 1, service.slots[count].node);
      if (!placed) co_return propagate(placed);
      if (!*placed) break;
    }
    if (count < service.slots.size()) say("Warning: " + describe_unplaced(way_back, service, count));
  }
  done = co_await swarm_.set_availabilities(original_availabilities());
  co_return done;
}

}  // namespace shoal::migration
