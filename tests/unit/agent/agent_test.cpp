// The whole agent, with one task, against an engine that each test scripts.
#include "agent/agent.hpp"

#include <gtest/gtest.h>

#include "io/http/server.hpp"
#include "io/http/url.hpp"
#include "io/net/socket.hpp"
#include "support.hpp"

namespace shoal::agent {
namespace {

// Holds a topology, and has no kernel behind it.
class MemoryDataPlane final : public network::DataPlane {
 public:
  Async<Result<>> apply(Ptr<Topology> topology) override {
    topology_ = std::move(topology);
    co_return {};
  }
  Async<Result<>> clear() override { return apply(nullptr); }
  Ptr<Topology> topology() const override { return topology_; }
  std::vector<std::string> problems() const override { return {}; }
  const std::set<Ipv4>& unlinked() const override { return unlinked_; }
  Async<Diagnosis> inspect() override { co_return Diagnosis{}; }
  Async<Probe> probe(Probe wanted, Duration timeout) override {
    co_await io::sleep_for(timeout);
    co_return wanted;
  }
  Async<NetworkInfo> survey() override { co_return NetworkInfo{}; }
  Instant moved_at() const override { return {}; }
  Result<> check_usable(const Interface& /*interface*/) const override { return {}; }
  Async<bool> has_connections(Endpoint /*endpoint*/) override { co_return false; }
  Json backing_network(const Network& /*network*/) const override { return {}; }
  Json endpoint_settings(const Interface& /*interface*/) const override { return {}; }
  std::vector<std::string> nameservers(const std::vector<std::string>& own) const override { return own; }

 private:
  Ptr<Topology> topology_;
  std::set<Ipv4> unlinked_;
};

// An engine that has the container of the task "t1".
class ScriptedEngine {
 public:
  explicit ScriptedEngine(const std::string& socket) : listener_(io::listen_local(socket).value()) {
    const auto serve = [this](io::StreamPtr stream) {
      return io::serve_http(std::move(stream), std::bind_front(&ScriptedEngine::handle, this));
    };
    serving_ = io::Job{io::serve(*listener_, serve, SIZE_MAX)};
  }

  std::string status = "created";
  int starts = 0;
  bool drops_next_start = false;  // It closes the connection, and has neither answered nor started anything.
  // A start that nobody waits for takes effect after the next inspection, and the container exits at once.
  bool has_pending_start = false;

 private:
  Async<> handle(io::Exchange& exchange) {
    co_await exchange.read_body(SIZE_MAX);
    const std::string path = io::Target::parse(exchange.request().target).value().path;
    if (path.ends_with("/events")) {
      co_await exchange.until_client_leaves();
    } else if (path.ends_with("/start") && std::exchange(drops_next_start, false)) {
      has_pending_start = true;
    } else {
      io::Response response = answer(path);
      co_await exchange.respond(std::move(response));
    }
  }

  io::Response answer(std::string_view path) {
    if (path == "/version") return io::json_response(200, R"({"MinAPIVersion":"1.24","ApiVersion":"1.41"})");
    if (!path.contains("/containers/") || path.ends_with("/containers/json")) return io::json_response(200, "{}");
    if (!path.contains("/c1/") && !path.contains("/web.1.t1/")) return io::json_response(404, "{}");
    if (path.ends_with("/start")) {
      ++starts;
      status = "running";
    }
    if (path.ends_with("/stop")) status = "exited";
    const Json state = Json::Object{{"Status", status}, {"Running", status == "running"}};
    if (std::exchange(has_pending_start, false)) status = "exited";
    return io::json_response(200, Json{Json::Object{{"Id", "c1"}, {"State", state}}}.dump());
  }

  io::ListenerPtr listener_;
  io::Job serving_;
};

struct AgentRig {
  // Gives the agent a view in which its task has this desired state and this stored status.
  void assign(TaskState desired, TaskStatus stored) {
    View view;
    view.topology.view_version = {.epoch = 1, .revision = ++revision};
    const Task task{.id = {"t1"}, .task_template = {"web"}, .slot = 1, .desired = desired, .status = std::move(stored)};
    view.assignments.emplace(task.id, share(Assignment{.id = task.id, .task = task}));
    view.task_templates.emplace(task.task_template, share(TaskTemplate{.id = {"web"}, .service_name = "web"}));
    EXPECT_TRUE(agent.accept(std::move(view)));
  }

  // The first state from `least` on that the agent sends for its task.
  Async<TaskState> until_reported(TaskState least) {
    while (true) {
      const auto messages = co_await agent.outbox().take();
      for (const protocol::Message& message : messages) {
        const auto* statuses = std::get_if<protocol::Statuses>(&message);
        if (statuses != nullptr && statuses->tasks.begin()->second.state >= least)
          co_return statuses->tasks.begin()->second.state;
      }
    }
  }

  Async<> until_strays(std::size_t count) {
    while (agent.outbox().report().strays.size() != count) co_await agent.outbox().take();
  }

  shoal::testing::ScratchFolder folder;
  std::string socket = folder.path() + "/engine.sock";
  ScriptedEngine docker{socket};
  engine::Client client = engine::Client::create("unix://" + socket).value();
  MemoryDataPlane data_plane;
  Agent agent{client, data_plane, {.redirect = {socket, "/shoal.sock"}, .files_dir = folder.path() + "/files"}};
  Revision revision = 0;
};

Async<> meet_start_of_earlier_daemon(bool is_pending) {
  AgentRig rig;
  rig.docker.has_pending_start = is_pending;
  rig.agent.outbox().set_report({.description = NodeDescription{}});  // A start needs it, and must not have to retry.
  rig.assign(TaskState::running, {.state = TaskState::preparing});
  const TaskState state = co_await rig.until_reported(TaskState::running);
  EXPECT_EQ(state, is_pending ? TaskState::complete : TaskState::running);
  EXPECT_EQ(rig.docker.starts, is_pending ? 0 : 1);
}

TEST(Agent, DoesNotRepeatAStartThatAnEarlierDaemonLeftInTheEngine) {
  shoal::testing::run(meet_start_of_earlier_daemon(true));
}

TEST(Agent, StartsAContainerThatAnEarlierDaemonOnlyCreated) {
  shoal::testing::run(meet_start_of_earlier_daemon(false));
}

Async<> lose_answer_to_start() {
  AgentRig rig;
  rig.docker.drops_next_start = true;
  rig.assign(TaskState::ready, {.state = TaskState::preparing});
  co_await rig.until_reported(TaskState::ready);
  rig.assign(TaskState::running, {.state = TaskState::ready});
  const TaskState state = co_await rig.until_reported(TaskState::running);
  EXPECT_EQ(state, TaskState::complete);
  EXPECT_EQ(rig.docker.starts, 0);
}

TEST(Agent, DoesNotRepeatAStartThatGotNoAnswer) { shoal::testing::run(lose_answer_to_start()); }

Async<> stop_task_with_outdated_container_id() {
  AgentRig rig;
  rig.docker.status = "running";
  rig.assign(TaskState::shutdown, {.state = TaskState::ready, .container = ContainerStatus{.container_id = "c0"}});
  co_await rig.until_reported(TaskState::shutdown);
  EXPECT_EQ(rig.docker.status, "exited");
}

TEST(Agent, StopsAContainerThatWasCreatedAgainSinceItsIdWasStored) {
  shoal::testing::run(stop_task_with_outdated_container_id());
}

Async<> assign_task_that_has_run() {
  AgentRig rig;
  rig.docker.status = "exited";
  rig.assign(TaskState::ready, {.state = TaskState::assigned});
  co_await rig.until_reported(TaskState::complete);
  rig.assign(TaskState::running, {.state = TaskState::assigned});
  const TaskState state = co_await rig.until_reported(TaskState::assigned);
  EXPECT_EQ(state, TaskState::complete);
  EXPECT_EQ(rig.docker.starts, 0);
}

TEST(Agent, ReportsATaskAgainThatTheManagerStillCallsAssigned) { shoal::testing::run(assign_task_that_has_run()); }

Async<> hear_of_recovery_late() {
  AgentRig rig;
  rig.docker.status = "running";
  Topology saved;
  const Endpoint endpoint{
      .id = {"t1"}, .names = {"web.1.t1"}, .interfaces = {{.address = {Ipv4::of(10, 9, 0, 2), 28}}}};
  saved.endpoints.emplace(endpoint.id, share(Endpoint{endpoint}));
  co_await rig.data_plane.apply(share(std::move(saved)));

  rig.assign(TaskState::shutdown, {.state = TaskState::running});
  co_await rig.until_reported(TaskState::shutdown);
  co_await rig.until_strays(1);
  rig.assign(TaskState::shutdown, {.state = TaskState::shutdown});
  co_await rig.until_strays(0);
  EXPECT_EQ(rig.docker.status, "exited");
}

TEST(Agent, FreesTheAddressOfAnAbandonedTaskWhoseContainerStaysAsHistory) {
  shoal::testing::run(hear_of_recovery_late());
}

}  // namespace
}  // namespace shoal::agent
