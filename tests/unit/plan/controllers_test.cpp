// What wakes the controllers, and the bound on their steps.
#include <gmock/gmock.h>

#include "plan/controllers/predicates.hpp"
#include "plan/step_budget.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

TEST(Controllers, WakeForANodesNetworkInfoAndReleaseButNotForItsStatusMessage) {
  const auto wakes = [](const std::function<void(Node&)>& edit) {
    Node node;
    edit(node);
    return affects_placement({share(Node{}), share(std::move(node))});
  };
  EXPECT_TRUE(wakes([](Node& node) { node.network_info.is_relay_node = true; }));
  EXPECT_TRUE(wakes([](Node& node) { node.release = this_release(); }));
  EXPECT_FALSE(wakes([](Node& node) { node.status.message = "slow"; }));
}

TEST(Controllers, TakeANewServiceThroughTheirStepsInOrder) {
  World world;
  world.apply(execute(world.state, CreateService{spec_of("web", replicas(20))}, world.context).value().batch);
  Strings steps;
  while (const auto batch = world.planner.next(world.state, world.context)) {
    steps.emplace_back(world.planner.last_controller());
    world.apply(*batch);
  }
  EXPECT_EQ(steps, (Strings{"orchestrator", "address allocator", "scheduler", "task starter"}));
}

TEST(PlanningBudget, EndsALoopAndNamesOnlyTheControllersInIt) {
  const Snapshot state;
  StepBudget budget{state};
  ASSERT_TRUE(budget.spend("task reaper", state));
  int steps = 1;
  while (steps < 100'000 && budget.spend(steps % 2 == 0 ? "scheduler" : "orchestrator", state)) ++steps;
  EXPECT_THAT(budget.describe_overrun(), testing::HasSubstr("in 2000 steps (still writing: orchestrator, scheduler)"));
}

TEST(PlanningBudget, GrowsWithServicesAndExistingTasksButNotWithTasksMadeMeanwhile) {
  World world;
  const auto steps_left = [&world](StepBudget budget) {
    int steps = 1;
    while (steps < 100'000 && budget.spend("orchestrator", world.state)) ++steps;
    return steps;
  };
  const StepBudget begun_earlier{world.state};
  const int base = steps_left(begun_earlier);
  world.create(spec_of("web", replicas(10)));
  EXPECT_EQ(steps_left(begun_earlier), base + 20);
  EXPECT_EQ(steps_left(StepBudget{world.state}), base + 20 + 100);
}

// The plan with the most steps for its size: each replica moves alone, and finds no node.
TEST(PlanningBudget, CoversADrainWithNowhereToGoAtAnySize) {
  constexpr int count = 20;
  World world{1};
  world.create(spec_of("web", replicas(count)));
  world.silent = {"n1"};
  int steps = 0;
  world.on_change = [&steps](const Diff& /*diff*/) { ++steps; };
  world.set_availability("n1", Availability::drain);
  EXPECT_TRUE(world.running("web").empty());
  EXPECT_GT(steps, count);
  EXPECT_LT(steps, 10 * count);
}

}  // namespace
}  // namespace shoal::plan
