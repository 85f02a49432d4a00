// The coordinator's side of `shoal import --check` and `--go`.
#include "manager/live_context.hpp"
#include "migration/coordinator/coordinator.hpp"
#include "plan/views/derive_view.hpp"

namespace shoal::migration {
namespace {

constexpr Duration settle_timeout = 20s;
constexpr Duration roll_back_wait = 1min;
constexpr Duration promotion_wait = 30s;
constexpr Duration move_poll_interval = 100ms;

// Whether no task is about to get a container, or to lose one.
bool has_settled(const SwarmTasks& tasks) {
  return std::ranges::none_of(tasks, [](const SwarmTask& task) {
    if (task.state < TaskState::assigned || is_terminal(task.state)) return false;
    return task.desired == TaskState::running ? task.state < TaskState::starting : !is_wanted(task.desired);
  });
}

// Gives the node a certificate from the imported CA, and records its key.
Result<Admission> admit(Snapshot& state, const NodeId& id, const NodeId& coordinator, const swarm::NodeSurvey& survey) {
  const auto key = pki::generate_key();
  if (!key) return propagate(key);
  const Cluster& cluster = state.cluster();
  Node node = *state.find(id);
  const auto certificate = pki::issue_certificate({cluster.authority.tls.trust_root, cluster.authority.key},
                                                  protocol::subject_for(cluster.id, id, node.spec.role),
                                                  key->public_key, io::wall_time(), cluster.spec.ca.node_cert_expiry);
  const auto principal = certificate ? protocol::principal_of(*certificate) : propagate(certificate);
  if (!principal) return propagate(principal);
  Admission admission{.credentials = {trusted_ca_bundle(cluster), *certificate, key->private_key},
                      .manager = *state.find(coordinator)->manager_address,
                      .listen = survey.listen,
                      .advertise = node.manager_address.value_or(survey.advertise),
                      .data_address = survey.data_address,
                      .is_pinned = survey.is_pinned};
  node.keys = {principal->key_digest};
  Batch batch;
  batch.put(std::move(node));
  state.apply(batch, state.revision());
  return admission;
}

std::string topology_beside_swarm(const Snapshot& state, const NodeId& node, const NodeId& coordinator) {
  Topology topology = plan::derive_view(state, node).topology;
  topology.view_version.revision = 0;  // No manager has served it, so any view is newer.
  topology.settings.hub = coordinator;
  topology.settings.is_beside_swarm = true;
  return save_topology(topology);
}

// Nothing if the node is not connected, which the conversion reports in its own words.
std::optional<swarm::NodeSurvey> survey_in(Result<Reply> reply) {
  if (failed_with(reply, ErrorKind::not_found)) return std::nullopt;
  if (!reply) return swarm::NodeSurvey{.obstacles = {to_finding("", reply.error().message, "see `docker info` there")}};
  swarm::NodeSurvey survey = std::move(reply->survey).value_or(swarm::NodeSurvey{});
  if (survey.release != this_release()) {
    survey.obstacles.push_back({.cause = fmt::format("it runs Shoal {}", survey.release.version),
                                .remedy = fmt::format("install {} there too", this_release().version)});
  }
  return survey;
}

}  // namespace

// Asks the nodes for new surveys, unless it is given some.
Async<Result<Coordinator::Examination>> Coordinator::examine(std::optional<swarm::NodeSurveys> surveys) {
  const SwarmDirectory directory{participant_.enrolment().engine.root};
  auto exported = co_await swarm_.export_state(directory, worker_);
  if (!exported) co_return propagate(exported);
  Orders orders;
  for (Json& node : *exported->nodes.get_if<Json::Array>()) {
    const NodeId id{node["ID"].string()};
    if (!surveys) orders[id] = {};
    const auto paused = journal_->way_back.nodes.find(id);
    if (paused != journal_->way_back.nodes.end() && node["Spec"]["Availability"].string() == "pause")
      node.edit("Spec").set("Availability", to_string(paused->second.availability));
  }
  Examination found{.surveys = std::move(surveys).value_or(swarm::NodeSurveys{})};
  Replies replies = co_await call_all(Step::survey, std::move(orders));
  for (auto& [id, reply] : replies) {
    if (auto survey = survey_in(std::move(reply))) found.surveys[id] = std::move(*survey);
  }
  found.conversion = swarm::convert(*exported, found.surveys, manager::live_context({}));
  if (!found.conversion.obstacles.empty()) co_return found;
  found.inventory = swarm::inventory_of(found.conversion.state);
  for (const Finding& restart : found.conversion.restarts) found.inventory["a restart of " + restart.subject] = "";
  co_return found;
}

Async<Result<Coordinator::Examination>> Coordinator::examine_as_checked(std::optional<swarm::NodeSurveys> surveys) {
  auto found = co_await examine(std::move(surveys));
  if (!found) co_return found;
  if (const Findings& obstacles = found->conversion.obstacles; !obstacles.empty())
    co_return fail(ErrorKind::conflict, "{}: {}; {}", obstacles[0].subject, obstacles[0].cause, obstacles[0].remedy);
  const std::vector<std::string> changes = swarm::changes_between(journal_->checked, found->inventory);
  if (changes.empty()) co_return found;
  co_return fail(ErrorKind::conflict, "since the check, {}; run `sudo shoal import --check` again",
                 join(changes, ", "));
}

Async<Result<ImportReport>> Coordinator::check() {
  if (const auto able = check_is_manager(); !able) co_return propagate(able);
  if (participant_.enrolment().phase == Phase::joined && !progress_.is_running)
    co_return fail(ErrorKind::conflict, "this cluster has moved to Shoal already; check it with `sudo shoal doctor`");
  if (progress_.is_running || stage() != Stage::idle)
    co_return fail(ErrorKind::conflict, "an import is under way; follow it with `sudo shoal import --go` or `--undo`");
  auto found = co_await examine(std::nullopt);
  if (!found) co_return propagate(found);
  Coordination checked{.checked = std::move(found->inventory)};
  const auto saved = co_await journal_.save(std::move(checked));
  if (!saved) co_return propagate(saved);
  swarm::Conversion& conversion = found->conversion;
  co_return ImportReport{conversion.obstacles.empty() ? swarm::summarise(conversion.state) : "",
                         std::move(conversion.restarts), std::move(conversion.warnings),
                         std::move(conversion.obstacles)};
}

Async<Result<ImportReport>> Coordinator::go() {
  if (const auto able = check_is_manager(); !able) co_return propagate(able);
  const Instant deadline = io::now() + roll_back_wait;
  while (is_rolling_back_ && io::now() < deadline) co_await io::sleep_for(move_poll_interval);
  if (is_rolling_back_)
    co_return fail(ErrorKind::unavailable, "an interrupted import is still being taken back: {}", progress_.problem);
  if (stage() >= Stage::leaving)
    co_return fail(ErrorKind::conflict, "an undo is under way; follow it with `sudo shoal import --undo`");
  if (progress_.is_running) co_return ImportReport{};
  const Enrolment& own = participant_.enrolment();
  if (own.phase == Phase::joined && stage() == Stage::idle) {
    progress_ = {.lines = {"This cluster runs on Shoal."}};
  } else if (stage() == Stage::moving) {
    start(finish_move());
  } else if (own.phase != Phase::enrolled && stage() == Stage::idle) {
    co_return fail(ErrorKind::conflict, "node {} has begun an import; run this there",
                   own.way_back.nodes.at(own.coordinator).hostname);
  } else if (has_checked()) {
    start(move());
  } else {
    co_return fail(ErrorKind::conflict, "no check has passed on this manager; run `sudo shoal import --check` first");
  }
  co_return ImportReport{};
}

Async<Result<>> Coordinator::move() {
  auto done = co_await pause_swarm();
  if (done) done = co_await prepare_nodes();
  if (done) done = co_await enter(Stage::moving);
  if (done) {
    done = co_await finish_move();
  } else if (stage() == Stage::preparing) {
    say("Stopped: " + done.error().message);
    std::ignore = co_await roll_back();
  }
  co_return done;
}

// A paused node keeps its tasks and gets no new ones, so nothing can start beside a task that is about to be adopted.
Async<Result<>> Coordinator::pause_swarm() {
  say("Checking the Swarm again");
  const auto found = co_await examine_as_checked(std::nullopt);
  if (!found) co_return propagate(found);
  Coordination preparing{Stage::preparing, journal_->checked, swarm::plan_way_back(found->conversion.state)};
  auto done = co_await journal_.save(std::move(preparing));
  say("Pausing Swarm's scheduler");
  if (done) done = co_await swarm_.set_availabilities(all_paused());
  if (!done) co_return done;
  const auto settled = co_await swarm_.until_tasks(has_settled, settle_timeout);
  if (!settled) co_return propagate(settled);
  co_return {};
}

Async<Result<>> Coordinator::prepare_nodes() {
  auto found = co_await examine_as_checked(std::nullopt);
  if (!found) co_return propagate(found);
  Snapshot& state = found->conversion.state;
  const NodeId self = participant_.enrolment().self;
  Coordination preparing{Stage::preparing, journal_->checked, swarm::plan_way_back(state)};
  Orders orders;
  for (const auto& [id, node] : preparing.way_back.nodes) {
    auto admission = admit(state, id, self, found->surveys.at(id));
    if (!admission) co_return propagate(admission);
    orders[id] = {std::move(*admission), topology_beside_swarm(state, id, self), found->conversion.kept[id]};
    if (node.is_manager) orders[id].way_back = preparing.way_back;
  }
  const Admission own = *std::exchange(orders.at(self).admission, std::nullopt);
  const Ptr<Snapshot> imported = share(std::move(state));

  say("Building Shoal's networks beside Swarm's");
  auto done = co_await journal_.save(std::move(preparing));
  if (done) done = co_await order_all(Step::prepare, std::move(orders));
  if (done) done = co_await parts_.membership.stage(own, imported);
  if (!done) co_return done;
  surveys_ = std::move(found->surveys);
  const auto unchanged = co_await examine_as_checked(surveys_);
  if (!unchanged) co_return propagate(unchanged);
  co_return {};
}

// The nodes that answer are not kept paused for one that does not.
Async<Result<>> Coordinator::release_nodes() {
  const auto released = co_await order_all(Step::release, to_each_node());
  const auto resumed = co_await swarm_.set_availabilities(original_availabilities());
  co_return released ? resumed : released;
}

Async<Result<>> Coordinator::roll_back() {
  is_rolling_back_ = true;
  say("Giving the nodes back to Swarm");
  auto releasing = keep_trying(std::bind_front(&Coordinator::release_nodes, this));
  auto done = co_await releasing;
  if (done) done = co_await enter(Stage::idle);
  if (done) say("The Swarm is as it was.");
  co_return done;
}

// An edit through the engine's own socket may have come after the last moment at which the move could stop.
Async<> Coordinator::report_late_changes() {
  const auto found = co_await examine(std::exchange(surveys_, std::nullopt));
  if (!found) co_return;
  constexpr std::string_view outcome = "while the Swarm was moving, and Shoal has it as it was before";
  for (const Finding& obstacle : found->conversion.obstacles)
    say(fmt::format("Warning: {} was changed {}", obstacle.subject, outcome));
  if (!found->conversion.obstacles.empty()) co_return;
  const swarm::Inventory latest = swarm::inventory_of(found->conversion.state);
  for (const std::string& change : swarm::changes_between(journal_->way_back.inventory, latest))
    say(fmt::format("Warning: {} {}", change, outcome));
}

// Shoal's manager starts last, so that it finds every node ready to connect.
Async<Result<>> Coordinator::finish_move() {
  say("Moving the containers to Shoal's networks");
  auto done = co_await keep_ordering(Step::swap);
  if (done && surveys_) co_await report_late_changes();
  if (done) say("Restarting the engines without Swarm. The containers go on running");
  if (done) done = co_await keep_ordering(Step::commit);
  if (done) say("Starting Shoal's managers");
  auto joining_others = keep_trying([this] {
    Orders orders = to_each_node();
    orders.erase(participant_.enrolment().self);
    return order_all(Step::join, std::move(orders));
  });
  if (done) done = co_await joining_others;
  if (done) done = co_await keep_ordering(Step::join);
  if (done) done = co_await keep_ordering(Step::confirm);
  auto promoting = keep_trying(std::bind_front(&Coordinator::until_managers_have_joined, this));
  if (done) done = co_await promoting;
  if (done) done = co_await enter(Stage::idle);
  if (done) say("This cluster runs on Shoal.");
  co_return done;
}

// The leader gives up on a node that cannot become a manager, and makes it a worker.
Async<Result<>> Coordinator::until_managers_have_joined() {
  const Instant deadline = io::now() + promotion_wait;
  while (true) {
    const Snapshot* state = parts_.membership.snapshot();
    std::string awaited = state == nullptr ? journal_->way_back.nodes.at(participant_.enrolment().self).hostname : "";
    for (const auto& [id, was] : journal_->way_back.nodes) {
      const Node* node = state != nullptr && was.is_manager ? state->find(id) : nullptr;
      if (node == nullptr || node->is_reachable) continue;
      if (is_manager(*node)) {
        awaited = was.hostname;
      } else {
        say(fmt::format("Warning: node {0} stays a worker; run `docker node promote {0}`, which names the cause",
                        was.hostname));
      }
    }
    if (awaited.empty()) co_return {};
    if (io::now() >= deadline)
      co_return fail(ErrorKind::unavailable, "node {}: it is no manager yet; see `sudo shoal doctor`", awaited);
    co_await io::sleep_for(move_poll_interval);
  }
}

}  // namespace shoal::migration
