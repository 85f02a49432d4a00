// A node's steps from Swarm to Shoal.
#include "io/os/process.hpp"
#include "migration/engine/container_files.hpp"
#include "migration/engine/engine_config.hpp"
#include "migration/participant/participant.hpp"
#include "store/etcd_server.hpp"

namespace shoal::migration {
namespace {

constexpr Duration path_timeout = 30s;
constexpr Duration path_poll_interval = 50ms;
constexpr Duration first_view_timeout = 20s;

// The same networks and peers, but no port and no backend, so that nothing is taken from Swarm.
Topology without_traffic(Topology topology) {
  for (auto& [id, endpoint] : topology.endpoints) {
    Endpoint idle = *endpoint;
    idle.serving = false;
    idle.host_ports.clear();
    endpoint = share(std::move(idle));
  }
  for (auto& [id, load_balancer] : topology.load_balancers) {
    LoadBalancer idle = *load_balancer;
    idle.ports.clear();
    load_balancer = share(std::move(idle));
  }
  return topology;
}

Result<> check_paths(const Topology& topology) {
  for (const auto& [id, endpoint] : topology.endpoints) {
    const Path& path = path_to(endpoint->node, topology);
    const bool must_encrypt = std::ranges::any_of(endpoint->interfaces, &Interface::encrypted);
    if (endpoint->node == topology.settings.self || path.encrypted || (path.direct && !must_encrypt)) continue;
    return fail(ErrorKind::unavailable, "it finds no path to the tasks on {}; open {}/udp between the two",
                topology.peers.at(endpoint->node)->hostname,
                must_encrypt ? wireguard_port : topology.settings.data_path_port);
  }
  return {};
}

// The part of the survey that blocks.
swarm::NodeSurvey survey_host(const Json& info, const EngineSetup& engine, Containers containers) {
  const SwarmDirectory directory{engine.root};
  const auto given = directory.addresses();
  const auto addressed = given ? survey_addresses(info, *given) : propagate(given);
  swarm::NodeSurvey survey = addressed.value_or(swarm::NodeSurvey{});
  const auto note = [&](const auto& outcome) {
    if (!outcome) survey.obstacles.push_back(to_finding("", outcome.error().message, "see `shoal doctor` there"));
  };
  note(addressed);
  note(find_engine_setup(engine.root, engine.commands));
  note(directory.check_can_set_aside());
  for (Container& container : containers) unmark_allocated_addresses(engine.root, container);
  survey.containers = std::move(containers);
  if (const auto installed = store::check_etcd_is_installed(); !installed)
    survey.etcd_problem = installed.error().message;
  return survey;
}

// The engine's directory goes last, so that its absence says that the rest is done.
Result<> rewrite_engine_files(const Enrolment& enrolment, const engine::SocketRedirect& redirect) {
  const auto topology = load_topology(enrolment.topology);
  if (!topology) return propagate(topology);
  for (const Container& container : enrolment.kept) {
    const std::string mode = backing_network_mode(*topology, container);
    if (auto edited = release_from_swarm(enrolment.engine.root, container, mode, redirect); !edited) return edited;
  }
  const auto overridden = override_live_restore(enrolment.engine.config_file, true);
  return overridden ? SwarmDirectory{enrolment.engine.root}.set_aside() : overridden;
}

// An engine that stops with live-restore leaves these rules, which would swallow a port once Shoal has withdrawn it.
bool flush_ingress_rules() {
  for (const char* table : {"nat", "filter"})
    std::ignore = io::run_program({"iptables", "--wait", "--table", table, "--flush", "DOCKER-INGRESS"}, 10s);
  return true;
}

}  // namespace

Async<Result<>> Participant::survey() {
  const auto info = co_await parts_.engine.call("GET", "/info");
  if (const auto member = info ? check_is_in_swarm(*info) : propagate(info); !member) co_return member;
  auto containers = co_await survey_containers(parts_.engine, parts_.redirect);
  if (!containers) co_return propagate(containers);
  const auto examine = std::bind_front(survey_host, *info, journal_->engine, std::move(*containers));
  swarm::NodeSurvey survey = co_await worker_.run(examine);
  auto host_check = parts_.data_plane.check_host({});
  const Diagnosis of_host = co_await host_check;
  std::ranges::copy(of_host.findings, std::back_inserter(survey.obstacles));
  survey.network_info = co_await parts_.data_plane.survey();
  survey.release = this_release();
  survey.volumes = parts_.agent.outbox().report().volumes.value_or(VolumeReport{}).present;
  reply_.survey = std::move(survey);
  co_return {};
}

Async<Result<>> Participant::prepare(NodeId coordinator, Order order) {
  const auto topology = load_topology(order.topology);
  if (!topology) co_return propagate(topology);
  Enrolment edited = *journal_;
  edited.phase = Phase::prepared;
  edited.coordinator = std::move(coordinator);
  edited.topology = std::move(order.topology);
  edited.kept = std::move(order.kept);
  edited.way_back = std::move(order.way_back);
  auto done = co_await journal_.save(std::move(edited));
  // An agent that has left a cluster would remove the backing networks, and later the adopted containers.
  co_await parts_.agent.until_clean();
  parts_.agent.forget_view();
  if (done && order.admission) done = co_await parts_.membership.stage(*order.admission, nullptr);
  const Ptr<Topology> idle = share(without_traffic(*topology));
  if (done) done = co_await parts_.data_plane.apply(idle);

  std::set<NetworkId> joined;
  for (const Container& container : journal_->kept) {
    for (const swarm::ContainerLink& link : container.links) {
      if (link.address) joined.insert(link.network);
    }
  }
  agent::BackingNetworks networks{parts_.engine, parts_.data_plane};
  for (const NetworkId& id : joined) {
    if (done) done = co_await networks.ensure(*topology->networks.at(id));
  }
  if (done) done = co_await until_paths_are_found();
  // Only the commit needs this, but an engine that cannot do it must be found out while nothing is lost.
  EngineProcess process = engine_process();
  if (done) done = co_await process.set_live_restore(true);
  co_return done;
}

Async<Result<>> Participant::until_paths_are_found() const {
  const Instant deadline = io::now() + path_timeout;
  while (true) {
    const Ptr<Topology> topology = parts_.data_plane.topology();
    if (!topology) co_return fail(ErrorKind::unavailable, "it has no router; see the log of Shoal there");
    const std::vector<std::string> problems = parts_.data_plane.problems();
    const Result<> found = problems.empty() ? check_paths(*topology) : fail(ErrorKind::unavailable, "{}", problems[0]);
    if (found || io::now() >= deadline) co_return found;
    co_await io::sleep_for(path_poll_interval);
  }
}

Async<Result<>> Participant::swap() {
  if (journal_->phase > Phase::swapped) co_return {};
  auto loaded = load_topology(journal_->topology);
  if (!loaded) co_return propagate(loaded);
  const Ptr<Topology> topology = share(std::move(*loaded));
  auto done = co_await enter(Phase::swapped);
  if (done) done = co_await parts_.data_plane.apply(topology);
  Containers linked = journal_->kept;
  std::erase_if(linked, [](const Container& container) { return container.links.empty(); });
  auto swapping = for_each(std::move(linked), std::bind_front(swap_links, std::ref(parts_.engine), topology), false);
  if (done) done = co_await swapping;
  co_return done;
}

// The socket is replaced before the engine stops, so that a client's next connection is to Shoal.
Async<Result<>> Participant::detach_from_swarm() {
  std::set<TaskId> adopted;
  for (const Container& container : kept_tasks()) adopted.insert(container.task);
  // This comes first because it reads the engine's /info, which takes 20 s once other managers' engines have stopped.
  EngineProcess process = engine_process();
  auto done = co_await process.set_live_restore(true);
  auto dropping = for_each(journal_->kept, std::bind_front(drop_links, std::ref(parts_.engine)), false);
  if (done) done = co_await dropping;
  auto replacing =
      for_each(journal_->kept,
               std::bind_front(replace_socket, std::ref(parts_.engine), std::ref(worker_), parts_.redirect), false);
  if (done) done = co_await replacing;
  auto hiding = for_each(kept_tasks(), std::bind_front(hide_from_swarm, std::ref(parts_.engine)), true);
  if (done) done = co_await hiding;
  if (done) done = co_await remove_tasks_except(adopted);
  co_return done;
}

Async<Result<>> Participant::stop_swarm() {
  Result<> done;
  if (EngineProcess::is_running()) done = co_await detach_from_swarm();
  EngineProcess process = engine_process();
  if (done) done = co_await process.stop();
  const auto rewrite = std::bind_front(rewrite_engine_files, *journal_, parts_.redirect);
  if (done) done = co_await worker_.run(rewrite);
  co_return done;
}

Async<Result<>> Participant::commit() {
  if (journal_->phase > Phase::committing) co_return {};
  auto done = co_await enter(Phase::committing);
  if (done && !directory().is_set_aside()) done = co_await stop_swarm();
  EngineProcess process = engine_process();
  if (done) done = co_await process.start();
  if (done) done = co_await process.set_live_restore(false);
  auto renaming = for_each(kept_tasks(), std::bind_front(restore_name, std::ref(parts_.engine)), true);
  if (done) done = co_await renaming;
  if (done) co_await worker_.run(flush_ingress_rules);
  if (done) done = co_await enter(Phase::committed);
  co_return done;
}

Async<Result<>> Participant::join() {
  if (journal_->phase == Phase::joined) co_return {};
  auto done = co_await parts_.membership.join();
  if (done) done = co_await enter(Phase::joined);
  co_return done;
}

Async<Result<>> Participant::confirm() {
  if (parts_.membership.status().state == LocalState::locked)
    co_return fail(ErrorKind::unavailable, "it is locked; run `docker swarm unlock` there");
  co_await io::race(parts_.agent.until_first_view(), io::sleep_for(first_view_timeout));
  if (parts_.agent.view()) co_return {};
  co_return fail(ErrorKind::unavailable, "it has not reached Shoal's manager yet; see `docker info` there");
}

}  // namespace shoal::migration
