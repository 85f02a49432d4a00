#include "plan/orchestrator/autoscaler.hpp"

#include <random>

#include "plan/world.hpp"

namespace shoal::plan {
namespace {

using Sizes = std::vector<std::uint64_t>;

struct Autoscaling : testing::Test {
  World world;
  Autoscaler autoscaler;
  Sizes sizes;  // Each number of replicas that the autoscaler has set.

  void SetUp() override {
    for (const char* id : {"n1", "n2", "n3"}) world.edit_node(id, [](Node& node) { node.release = this_release(); });
    world.create(with_labels(spec_of("web", replicas(1)), {{"shoal.autoscale", "min=2,max=12,cpu=50%"}}));
  }
  std::uint64_t size() const { return world.service("web").spec.mode.replicated->replicas; }

  // `load` gives the cores that all tasks use together.
  void run(Duration duration, const std::function<double()>& load) {
    for (Duration passed{}; passed < duration; passed += 5s) {
      world.wait(5s);
      const double share = load() / static_cast<double>(world.running("web").size());
      CpuByTask cpu;
      for (const auto& [node, tasks] : tasks_to_measure(world.state, world.context.now)) {
        for (const TaskId& task : tasks) cpu[task] = share;
      }
      const Batch batch = autoscaler.decide(world.state, cpu, world.context.now);
      world.apply(batch);
      world.settle();
      if (!batch.empty()) sizes.push_back(size());
    }
  }
  void run(Duration duration, double load) {
    run(duration, [load] { return load; });
  }
};

TEST_F(Autoscaling, GrowsToTheLoadAndShrinksAfterTheCooldownWithinItsBounds) {
  EXPECT_EQ(size(), 2);
  run(2min, 2.9);
  EXPECT_EQ(sizes, (Sizes{4, 6}));
  run(2min, 100);
  EXPECT_EQ(size(), 12);
  run(4min, 0);
  EXPECT_EQ(size(), 12);
  run(2min, 0);
  EXPECT_EQ(size(), 2);
}

TEST_F(Autoscaling, ANoisyLoadAtTheEdgeOfAReplicaChangesNothing) {
  run(2min, 2.4);
  sizes.clear();
  std::mt19937 random{1};  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  run(2h, [&] { return std::uniform_real_distribution{2.3, 2.7}(random); });
  EXPECT_EQ(sizes, Sizes{});
}

TEST_F(Autoscaling, BurstsThatComeWithinTheCooldownKeepTheReplicas) {
  for (int burst = 0; burst < 10; ++burst) {
    run(1min, 1.9);
    run(3min, 0.1);
  }
  EXPECT_EQ(sizes, Sizes{4});
}

TEST_F(Autoscaling, NeitherOneSpikeNorMissingMeasurementsChangeTheCount) {
  run(1min, 0.5);
  run(5s, 10);
  run(1min, 0.5);
  EXPECT_EQ(sizes, Sizes{});
  run(1min, 1.9);
  for (int round = 0; round < 200; ++round) {
    world.wait(5s);
    EXPECT_TRUE(autoscaler.decide(world.state, {}, world.context.now).empty());
  }
}

TEST_F(Autoscaling, ACountThatIsSetByHandHoldsForOneCooldown) {
  run(10min, 0);
  UpdateService scaling{.reference = "web", .version = world.service("web").meta.version, .is_deploy = false};
  scaling.spec = world.service("web").spec;
  scaling.spec.mode.replicated->replicas = 5;
  world.run(scaling);
  run(4min, 0);
  EXPECT_EQ(size(), 5);
  run(2min, 0);
  EXPECT_EQ(size(), 2);
}

TEST_F(Autoscaling, ARedeployAndARollbackKeepTheCount) {
  run(1min, 1.9);
  world.update("web", [](ServiceSpec& spec) {
    spec.mode.replicated->replicas = 1;
    spec.task.container.image = "newer";
  });
  EXPECT_EQ(size(), 4);
  run(2min, 2.9);
  const Service& web = world.service("web");
  world.run(UpdateService{.reference = "web", .version = web.meta.version, .spec = web.spec, .rollback = true});
  EXPECT_EQ(size(), 6);
}

}  // namespace
}  // namespace shoal::plan
