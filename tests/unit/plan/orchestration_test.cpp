#include "plan/world.hpp"

namespace shoal::plan {
namespace {

using Counts = std::map<std::string, int>;
constexpr std::string_view global = R"("Mode":{"Global":{}})";

ServiceSpec updating(int count, UpdateConfig config) {
  ServiceSpec spec = spec_of("web", replicas(count));
  spec.update = config;
  return spec;
}

TEST(Scaling, GivesUpIdleSlotsThenCrowdedNodesAndLeavesNoHistory) {
  World world{1};
  world.create(spec_of("web", replicas(3)));
  world.add_node();
  world.update("web", [](ServiceSpec& spec) { spec.mode.replicated = {4}; });
  world.report(world.running("web").at(0), TaskState::failed);
  world.update("web", [](ServiceSpec& spec) { spec.mode.replicated = {2}; });
  const Tasks left = world.tasks("web");
  ASSERT_EQ(left.size(), 2);
  EXPECT_EQ(left[0].slot, 2);
  EXPECT_EQ(left[1].slot, 4);
}

TEST(Removal, ListsATaskOnlyUntilItEnds) {
  World world{1};
  world.create(spec_of("web"));
  world.set_image("web", "v2");
  world.silent = {"n1"};
  world.run(RemoveService{"web"});
  ASSERT_EQ(world.tasks("web").size(), 1);
  const Task last = world.tasks("web")[0];
  EXPECT_EQ(last.desired, TaskState::remove);
  EXPECT_EQ(last.barrier_revision, last.meta.version);
  world.report(last, TaskState::shutdown);
  EXPECT_TRUE(world.state.all<Task>().empty());
  EXPECT_TRUE(world.state.all<TaskTemplate>().empty());
}

TEST(Restarts, FollowThePolicy) {
  struct Case {
    const char* policy;
    TaskState end;
    Duration lifetime;
    int runs;  // Out of ten.
  };
  const Case cases[] = {
      {R"({})", TaskState::complete, 1s, 10},
      {R"({"Condition":"none"})", TaskState::failed, 1s, 1},
      {R"({"Condition":"on-failure"})", TaskState::complete, 1s, 1},
      {R"({"Condition":"on-failure"})", TaskState::failed, 1s, 10},
      {R"({"MaxAttempts":7})", TaskState::failed, 1s, 8},
      {R"({"MaxAttempts":2,"Window":60000000000})", TaskState::failed, 1s, 3},
      {R"({"MaxAttempts":6,"Window":60000000000})", TaskState::failed, 1s, 7},
      {R"({"MaxAttempts":2,"Window":60000000000})", TaskState::failed, 40s, 10},
      {R"({"Delay":9223372036854775807,"MaxAttempts":18446744073709551615})", TaskState::failed, 1s, 1},
  };
  for (const Case& c : cases) {
    World world;
    world.create(spec_of("web", "", std::string{R"("RestartPolicy":)"} + c.policy));
    int runs = 0;
    for (int round = 0; round < 10; ++round) {
      for (const Task& task : world.running("web")) {
        ++runs;
        world.wait(c.lifetime);
        world.report(task, c.end);
      }
      world.restart_manager();
      for (const Task& next : world.live("web"))
        world.wait(std::min<Duration>(next.start_after - world.context.now, 1h));
    }
    EXPECT_EQ(runs, c.runs) << c.policy;
  }
}

TEST(Restarts, WaitAtReadyAndKeepFiveTasks) {
  World world;
  world.create(spec_of("web", "", "", R"("Image":"bad")"));
  world.wait(1min);
  EXPECT_EQ(world.tasks("web").size(), 5);
  world.set_image("web", "app");
  world.wait(1min);
  world.report(world.running("web").at(0), TaskState::failed);
  world.wait(4s);
  EXPECT_EQ(world.live("web").at(0).desired, TaskState::ready);
  EXPECT_EQ(world.live("web").at(0).status.state, TaskState::ready);
  world.wait(1s);
  EXPECT_EQ(world.running("web").size(), 1);
  world.run(UpdateCluster{world.state.cluster().meta.version, {.orchestration = {0}}});
  EXPECT_EQ(world.tasks("web").size(), 1);
}

TEST(Nodes, LoseTheirTasksWhenDrainedDownOrUnfitButNotWhenPaused) {
  struct Case {
    void (*edit)(Node&);
    Counts want;
  };
  const Case cases[] = {
      {[](Node& node) { node.spec.availability = Availability::pause; }, {{"n1", 1}, {"n2", 1}}},
      {[](Node& node) { node.status.state = NodeState::unknown; }, {{"n1", 1}, {"n2", 1}}},
      {[](Node& node) { node.spec.availability = Availability::drain; }, {{"n1", 2}}},
      {[](Node& node) { node.status.state = NodeState::down; }, {{"n1", 2}}},
      {[](Node& node) { node.spec.labels["off"] = "1"; }, {{"n1", 2}}},
  };
  for (const Case& c : cases) {
    World world{2};
    world.create(spec_of("web", replicas(2), R"("Placement":{"Constraints":["node.labels.off!=1"]})"));
    world.edit_node("n2", c.edit);
    EXPECT_EQ(world.spread("web"), c.want) << &c - cases;
  }
}

TEST(Nodes, OrphanTheirTasksAfterADayOrOnRemoval) {
  World world;
  world.create(spec_of("web", replicas(3)));
  world.set_state("n2", NodeState::down);
  world.run(RemoveNode{"n3", true});
  world.wait(23h);
  EXPECT_EQ(world.tasks("web").size(), 4);
  world.wait(1h);
  EXPECT_EQ(world.tasks("web").size(), 3);
  EXPECT_EQ(world.spread("web"), (Counts{{"n1", 3}}));
}

TEST(Global, FollowsTheNodes) {
  World world{2};
  world.create(spec_of("web", global, R"("Placement":{"Constraints":["node.role==worker"]})"));
  world.add_node();
  EXPECT_EQ(world.spread("web"), (Counts{{"n2", 1}, {"n3", 1}}));
  world.set_state("n2", NodeState::down);
  world.set_availability("n3", Availability::pause);
  world.report(world.running("web").at(0), TaskState::failed);
  EXPECT_TRUE(world.live("web").empty());
  world.set_state("n2", NodeState::ready);
  world.set_availability("n3", Availability::active);
  EXPECT_EQ(world.spread("web"), (Counts{{"n2", 1}, {"n3", 1}}));
  world.set_image("web", "v2");
  EXPECT_EQ(world.images("web"), (Strings{"v2", "v2"}));
}

TEST(Updates, RestartOnlyForWhatReachesTheTask) {
  struct Case {
    void (*edit)(ServiceSpec&);
    bool restarts;
  };
  const Case cases[] = {
      {[](ServiceSpec&) {}, false},
      {[](ServiceSpec& spec) { spec.labels["a"] = "b"; }, false},
      {[](ServiceSpec& spec) { spec.endpoint = EndpointSpec{}; }, false},
      {[](ServiceSpec& spec) { spec.task.container.env = {"B=1", "B=2", "A=1"}; }, false},
      {[](ServiceSpec& spec) { spec.task.placement = Placement{{"node.id==n1"}}; }, false},
      {[](ServiceSpec& spec) { spec.task.placement = Placement{{"node.id==n2"}}; }, true},
      {[](ServiceSpec& spec) { spec.task.container.env = {"A=1", "B=2", "B=1"}; }, true},
      {[](ServiceSpec& spec) { spec.task.force_update = 1; }, true},
      {[](ServiceSpec& spec) { spec.endpoint = EndpointSpec{.ports = {{.target = 80}}}; }, true},
  };
  for (const Case& c : cases) {
    World world;
    world.create(spec_of("web", "", "", R"("Env":["A=1","B=1","B=2"])"));
    const TaskId first = world.running("web").at(0).id;
    world.update("web", c.edit);
    EXPECT_EQ(world.running("web").at(0).id != first, c.restarts) << &c - cases;
    EXPECT_EQ(world.update_state("web"), c.restarts ? "updating" : "") << &c - cases;
  }
}

TEST(Updates, KeepTheirPaceAcrossManagerRestarts) {
  World world;
  world.create(updating(5, {.parallelism = 2, .delay = 10s, .monitor = 30s}));
  world.set_image("web", "v2");
  world.wait(9s);
  world.restart_manager();
  EXPECT_EQ(world.images("web"), (Strings{"v2", "v2", "app", "app", "app"}));
  world.wait(1s);
  EXPECT_EQ(world.images("web"), (Strings{"v2", "v2", "v2", "v2", "app"}));
  world.wait(39s);
  world.restart_manager();
  EXPECT_EQ(world.update_state("web"), "updating");
  world.wait(1s);
  EXPECT_EQ(world.update_state("web"), "completed");
}

TEST(Updates, StartFirstKeepsTheOldTaskUntilTheNewOneRuns) {
  World world;
  world.create(updating(2, {.parallelism = 1, .order = UpdateOrder::start_first}));
  world.set_image("web", "slow");
  world.wait(1h);
  EXPECT_EQ(world.images("web"), (Strings{"app", "app"}));
  ASSERT_EQ(world.live("web").size(), 4) << "the second slot has a standby";
  world.report(world.live("web")[1], TaskState::running);
  EXPECT_EQ(world.images("web"), (Strings{"slow", "app"}));
}

TEST(Updates, ActOnFailure) {
  using enum FailureAction;
  struct Case {
    UpdateConfig config;
    const char* state;
    Strings images;
  };
  const Case cases[] = {
      {{.parallelism = 1, .failure_action = pause}, "paused", {"app", "app", "app"}},
      {{.parallelism = 1, .failure_action = pause, .max_failure_ratio = 0.5}, "paused", {"app"}},
      {{.parallelism = 1, .failure_action = proceed}, "completed", {}},
      {{.parallelism = 0, .failure_action = rollback}, "rollback_completed", Strings(4, "app")},
      {{.parallelism = 1, .failure_action = pause, .order = UpdateOrder::start_first}, "paused", Strings(4, "app")},
      {{.parallelism = 1, .failure_action = rollback, .order = UpdateOrder::start_first},
       "rollback_completed",
       Strings(4, "app")},
  };
  for (const Case& c : cases) {
    World world;
    world.create(updating(4, c.config));
    world.set_image("web", "crash");
    world.wait(1min);
    EXPECT_EQ(world.update_state("web"), c.state) << &c - cases;
    EXPECT_EQ(world.images("web"), c.images) << &c - cases;
    EXPECT_EQ(world.service("web").previous_spec.has_value(), c.config.failure_action != rollback);
  }
}

TEST(Updates, CountAnExitOnlyWithinTheMonitor) {
  for (const Duration lifetime : {9s, 11s}) {
    World world;
    world.create(updating(2, {.parallelism = 1, .delay = 8s, .monitor = 10s}));
    world.set_image("web", "v2");
    world.wait(lifetime);
    world.report(world.running("web").at(0), TaskState::complete);
    world.wait(1min);
    EXPECT_EQ(world.update_state("web"), lifetime < 10s ? "paused" : "completed");
  }
}

TEST(Updates, RollBackByHandAtTheRestoredSpecsPace) {
  World world;
  ServiceSpec spec = spec_of("web", replicas(2));
  spec.rollback = UpdateConfig{.parallelism = 1, .delay = 10s};
  world.create(spec);
  world.run(
      UpdateService{"web", world.service("web").meta.version, spec_of("web", replicas(2), "", R"("Image":"v2")")});
  world.run(UpdateService{"web", world.service("web").meta.version, spec, true});
  EXPECT_EQ(world.update_state("web"), "rollback_started");
  EXPECT_EQ(world.images("web"), (Strings{"app", "v2"}));
  world.wait(1min);
  EXPECT_EQ(world.update_state("web"), "rollback_completed");
  EXPECT_EQ(world.service("web").previous_spec->task.container.image, "v2");
}

TEST(Jobs, RunEachSlotToSuccessOnce) {
  World world;
  world.create(spec_of("job", R"("Mode":{"ReplicatedJob":{"MaxConcurrent":2,"TotalCompletions":5}})"));
  world.report(world.running("job").at(0), TaskState::failed);
  world.wait(5s);
  std::set<std::uint64_t> done;
  while (!world.running("job").empty()) {
    EXPECT_LE(world.live("job").size(), 2);
    const Task task = world.running("job").front();
    EXPECT_EQ(task.desired, TaskState::complete);
    ASSERT_TRUE(done.insert(task.slot).second);
    world.report(task, TaskState::complete);
    world.wait(1min);
  }
  EXPECT_EQ(done, (std::set<std::uint64_t>{0, 1, 2, 3, 4}));
}

TEST(Jobs, RunAgainOnEveryUpdate) {
  World world{2};
  world.create(spec_of("job", R"("Mode":{"GlobalJob":{}})"));
  world.report(world.running("job").at(0), TaskState::complete);
  world.wait(1min);
  EXPECT_EQ(world.running("job").size(), 1);
  world.update("job", [](ServiceSpec&) {});
  EXPECT_EQ(world.tasks("job").size(), 3);
  ASSERT_EQ(world.running("job").size(), 2);
  for (const Task& task : world.running("job")) EXPECT_EQ(task.job_iteration, 1);
}

}  // namespace
}  // namespace shoal::plan
