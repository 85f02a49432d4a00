// Services with more tasks than one round of planning handles. Work is counted, not timed.
#include <gmock/gmock.h>

#include "plan/controllers/task_queue_controller.hpp"
#include "plan/nodes/node_reports.hpp"
#include "plan/orchestrator/start.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

// More than a new leader reviews in one round.
constexpr int many_replicas = 3500;
constexpr std::string_view needs_ssd = R"("Placement":{"Constraints":["node.labels.disk==ssd"]})";

// Plans as the commit loop does, and counts the tasks that each commit would store.
class LargeServices : public testing::Test {
 protected:
  struct Commits {
    std::size_t count = 0;
    std::size_t largest = 0;
    std::size_t tasks = 0;
  };

  void stage(const Command& command) { world.apply(execute(world.state, command, world.context).value().batch); }

  void stage_update(const std::function<void(ServiceSpec&)>& edit) {
    UpdateService command{"big", world.service("big").meta.version, world.service("big").spec};
    edit(command.spec);
    stage(command);
  }

  void stage_node(const std::string& id, const std::function<void(Node&)>& edit) {
    Node node = *world.state.find(NodeId{id});
    edit(node);
    world.apply(record_node(world.state, node, world.context));
  }

  std::size_t plan_round() {
    Batch commit;
    while (const auto batch = world.planner.next(world.state, world.context)) {
      EXPECT_LE(batch->writes<Task>().size(), max_step_size + 1) << world.planner.last_controller();
      commit.merge(*batch);
      world.apply(*batch);
    }
    return commit.writes<Task>().size();
  }

  Commits plan_all() {
    Commits commits;
    do {
      const std::size_t tasks = plan_round();
      commits = {commits.count + 1, std::max(commits.largest, tasks), commits.tasks + tasks};
    } while (world.planner.has_backlog() && commits.count < 100);
    EXPECT_FALSE(world.planner.has_backlog());
    return commits;
  }

  Commits create_big(std::string_view task = needs_ssd, int count = many_replicas) {
    stage(CreateService{spec_of("big", replicas(count), task)});
    return plan_all();
  }

  // How many of the tasks show each error.
  std::map<std::string, int> errors() const {
    std::map<std::string, int> counts;
    for (const auto& [id, task] : world.state.all<Task>()) ++counts[shown_error(world.state, *task)];
    return counts;
  }

  World world;
};

TEST_F(LargeServices, AreMadeScaledDownAndRemovedInBoundedCommitsThatStoreEachTaskOnce) {
  const Commits made = create_big();
  EXPECT_EQ(made.tasks, many_replicas);
  EXPECT_LE(made.largest, 2 * max_step_size);

  stage_update([](ServiceSpec& spec) { spec.mode.replicated->replicas = 2100; });
  const Commits scaled = plan_all();
  EXPECT_EQ(scaled.tasks, many_replicas - 2100);
  EXPECT_LE(scaled.largest, 2 * max_step_size);
  const Tasks kept = world.live("big");
  ASSERT_EQ(kept.size(), 2100);
  EXPECT_EQ(kept.back().slot, 2100);

  stage(RemoveService{"big"});
  EXPECT_LE(plan_all().largest, 2 * max_step_size);
  EXPECT_TRUE(world.state.all<Task>().empty());
  EXPECT_TRUE(world.state.all<TaskTemplate>().empty());
}

TEST_F(LargeServices, AreUpdatedAllAtOnceInBoundedCommits) {
  create_big(needs_ssd, 2500);
  stage_update([](ServiceSpec& spec) {
    spec.task.container.image = "v2";
    spec.update = UpdateConfig{.parallelism = 0};
  });
  EXPECT_LE(plan_all().largest, (2 * max_step_size) + 2);
  EXPECT_EQ(std::ranges::count(world.live("big"), TaskOrigin::update, &Task::origin), 2500);
}

TEST_F(LargeServices, LetASmallServiceThroughInTheNextCommit) {
  stage(CreateService{spec_of("big", replicas(100'000))});
  plan_round();
  stage(CreateService{spec_of("small")});
  plan_round();
  EXPECT_TRUE(world.planner.has_backlog());
  const Task task = world.live("small").at(0);
  EXPECT_EQ(task.status.state, TaskState::assigned);
  EXPECT_EQ(task.desired, TaskState::running);
}

TEST_F(LargeServices, TakeTurns) {
  stage(CreateService{spec_of("big", replicas(50'000), needs_ssd)});
  stage(CreateService{spec_of("other", replicas(50'000), needs_ssd)});
  for (int round = 0; round < 2; ++round) EXPECT_LE(plan_round(), 2 * max_step_size);
  // A service's first step also writes its task template.
  for (const char* name : {"big", "other"})
    EXPECT_GE(world.state.tasks_of(world.service(name).id).size(), max_step_size - 1) << name;
}

TEST_F(LargeServices, AreRetiredInBoundedCommits) {
  create_big(needs_ssd, 4500);
  const ServiceId first = world.service("big").id;
  CreateService successor{spec_of("big", replicas(0))};
  successor.replaces = true;
  stage(successor);
  EXPECT_LE(plan_all().largest, 2 * max_step_size);
  EXPECT_TRUE(world.state.tasks_of(first).empty());
}

TEST_F(LargeServices, KeepTheVolumesOfARemovedServiceUntilTheOrchestratorGetsToIt) {
  constexpr std::string_view mounts = R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data"}])";
  constexpr std::string_view on_n1 = R"("Placement":{"Constraints":["node.id==n1"]})";
  world.create(spec_of("old", "", on_n1, mounts));
  stage(CreateService{spec_of("new", "", on_n1, mounts)});
  while (world.live("new").empty() || !is_assigned(world.live("new").at(0)))
    world.apply(world.planner.next(world.state, world.context).value());
  stage(RemoveService{"old"});
  const TaskId waiting = world.live("new").at(0).id;
  world.apply(start_tasks(world.state, {waiting}, world.context).batch);
  EXPECT_EQ(world.state.find(waiting)->reason, TaskReason::waiting_for_task);
}

TEST_F(LargeServices, HaveNoTaskRewrittenUntilANodeFits) {
  create_big();
  const Meta meta = world.service("big").meta;
  stage_node("n3", [](Node& node) { node.status.state = NodeState::down; });
  const Commits after_death = plan_all();
  EXPECT_EQ(after_death.tasks, 0);
  EXPECT_EQ(after_death.count, 1);
  EXPECT_THAT(errors(), testing::ElementsAre(testing::Pair(testing::HasSubstr("1 node not available"), many_replicas)));

  stage_node("n3", [](Node& node) { node.status.state = NodeState::ready; });
  EXPECT_EQ(plan_all().tasks, 0);
  EXPECT_THAT(errors(), testing::ElementsAre(testing::Pair(testing::EndsWith("on 3 nodes)"), many_replicas)));
  EXPECT_EQ(world.service("big").meta, meta);

  stage_node("n2", [](Node& node) { node.spec.labels["disk"] = "ssd"; });
  EXPECT_LE(plan_all().largest, 3 * max_step_size + 16);
  EXPECT_EQ(world.state.load_on(NodeId{"n2"}).tasks, many_replicas);
  EXPECT_THAT(errors(), testing::ElementsAre(testing::Pair("", many_replicas)));
}

TEST_F(LargeServices, AreMovedOffALostNodeInBoundedCommits) {
  stage_node("n2", [](Node& node) { node.spec.labels["disk"] = "ssd"; });
  create_big(needs_ssd, 2500);
  stage_node("n2", [](Node& node) { node.status.state = NodeState::down; });
  EXPECT_LE(plan_all().largest, (2 * max_step_size) + 2);
  EXPECT_EQ(std::ranges::count(world.live("big"), TaskReason::no_node, &Task::reason), 2500);
}

TEST_F(LargeServices, KeepTheTextsThatAnEarlierReleaseStoredWithoutANewVersion) {
  create_big();
  const auto shown = errors();
  world.forget_reasons();
  EXPECT_EQ(errors(), shown);

  const Revision stored = world.state.revision();
  world.planner.review_all(world.state);
  EXPECT_EQ(plan_round(), 0);  // The review alone takes more than a round.
  const Commits review = plan_all();
  EXPECT_EQ(review.tasks, many_replicas);
  EXPECT_LE(review.largest, 3 * max_step_size);
  EXPECT_EQ(errors(), shown);
  EXPECT_TRUE(std::ranges::all_of(world.state.all<Task>(), [stored](const auto& entry) {
    return entry.second->status.error == "no suitable node" && entry.second->meta.version <= stored;
  }));

  world.planner.review_all(world.state);
  EXPECT_EQ(plan_all().tasks, 0);
}

TEST_F(LargeServices, ShowWhichTasksLackAnAddressAndWhichANode) {
  world.run(CreateNetwork{network_of("net", R"("IPAM":{"Config":[{"Subnet":"10.9.0.0/24"}]})")});
  create_big(fmt::format(R"({},"Networks":[{{"Target":"net"}}])", needs_ssd), 2500);
  EXPECT_THAT(errors(), testing::ElementsAre(testing::Pair(testing::HasSubstr("no free address"), testing::Gt(2200)),
                                             testing::Pair(testing::HasSubstr("no suitable node"), testing::Gt(200))));
}

// Lets no task move on, and counts those that it is asked about.
class CountingController final : public TaskQueueController {
 public:
  explicit CountingController(bool is_uniform) : is_uniform_(is_uniform) {}
  std::string_view name() const override { return "counter"; }

  std::size_t decisions_after(const Snapshot& snapshot, const Notification& notification) {
    notice(snapshot, notification);
    do {
      begin_round();
      step(snapshot, {});
    } while (has_backlog());
    return std::exchange(decisions_, 0);
  }

 private:
  bool is_waiting(const Snapshot& /*snapshot*/, const Task& /*task*/) const override { return true; }
  bool may_end_waits(const Snapshot& /*snapshot*/, const Notification& notification) const override {
    return notification.wakes_waiting_work;
  }
  bool waits_like_its_siblings(const Snapshot& /*snapshot*/, const Task& /*task*/) const override {
    return is_uniform_;
  }
  Decision decide(const Snapshot& /*snapshot*/, const std::set<TaskId>& tasks,
                  const Context& /*context*/) const override {
    EXPECT_LE(tasks.size(), max_step_size);
    decisions_ += tasks.size();
    return {};
  }

  bool is_uniform_;
  mutable std::size_t decisions_ = 0;
};

TEST(TaskQueue, RetriesOnlyAFewTasksOfEachServiceIfTheyWaitAlike) {
  constexpr std::size_t services = 4;
  constexpr std::size_t tasks = 28'000;
  Batch batch;
  for (std::size_t i = 0; i < services; ++i) batch.put(Service{.id = {std::to_string(i)}});
  for (std::size_t i = 0; i < tasks; ++i) {
    const std::string owner = std::to_string(i % services);
    batch.put(Task{.id = {std::to_string(i)}, .service = {owner}, .task_template = {owner}, .slot = i});
  }
  Snapshot snapshot;
  const Diff created = snapshot.apply(batch);
  const Diff nothing;
  for (const bool is_uniform : {true, false}) {
    CountingController controller{is_uniform};
    EXPECT_EQ(controller.decisions_after(snapshot, {.diff = created}), tasks);
    EXPECT_EQ(controller.decisions_after(snapshot, {.diff = nothing}), 0);
    EXPECT_EQ(controller.decisions_after(snapshot, {.diff = nothing, .wakes_waiting_work = true}),
              is_uniform ? 16 * services : tasks);
  }
}

}  // namespace
}  // namespace shoal::plan
