#include "plan/orchestrator/rebalance.hpp"

#include "plan/volumes_fixture.hpp"

namespace shoal::plan {
namespace {

struct Rebalancing : testing::Test {
  World world{1};
  const Labels automatic{{"shoal.rebalance", "true"}};

  void add_nodes(int count) {
    for (int added = 0; added < count; ++added) world.add_node();
  }
};

TEST_F(Rebalancing, HappensOnlyWhenAskedForAndMakesTheMovesThatItShowed) {
  world.create(spec_of("web", replicas(6)));
  add_nodes(2);
  world.wait(10min);
  EXPECT_EQ(world.spread("web"), (Counts{{"n1", 6}}));
  const RebalancePreview preview = preview_rebalance(world.state, world.service("web"));
  ASSERT_EQ(preview.moves.size(), 4);
  world.run(Rebalance{{"web"}});
  world.wait(1min);
  EXPECT_EQ(world.spread("web"), (Counts{{"n1", 2}, {"n2", 2}, {"n3", 2}}));
  for (const SlotMove& move : preview.moves) EXPECT_NE(to_string(world.running("web").at(move.slot - 1).node), "n1");
  EXPECT_FALSE(is_being_rebalanced(world.service("web")));
}

TEST_F(Rebalancing, FollowsTheUpdateRulesAndSurvivesAnElection) {
  const std::string rules = R"(,"UpdateConfig":{"Parallelism":1,"Delay":60000000000,"Order":"start-first"})";
  world.create(with_labels(spec_of("web", replicas(6) + rules), automatic));
  world.wait(1min);
  world.on_change = [this](const Diff& /*diff*/) {
    const auto serves = [](const Task& task) { return task.status.state == TaskState::running; };
    EXPECT_GE(std::ranges::count_if(world.tasks("web"), serves), 6);
  };
  world.add_node();
  world.wait(29s);
  EXPECT_EQ(world.spread("web"), (Counts{{"n1", 6}}));
  world.wait(60s);
  EXPECT_EQ(world.spread("web"), (Counts{{"n1", 5}, {"n2", 1}}));
  world.restart_manager();
  world.wait(5min);
  EXPECT_EQ(world.spread("web"), (Counts{{"n1", 3}, {"n2", 3}}));
}

TEST_F(Rebalancing, ANodeThatReturnsGetsItsShareOnlyOnceItStays) {
  world.add_node();
  world.create(with_labels(spec_of("web", replicas(4)), automatic));
  world.wait(1min);
  for (int flap = 0; flap < 5; ++flap) {
    world.set_state("n2", NodeState::down);
    world.wait(1min);
    world.set_state("n2", NodeState::ready);
    world.wait(10s);
    EXPECT_EQ(world.spread("web"), (Counts{{"n1", 4}}));
  }
  world.wait(1min);
  EXPECT_EQ(world.spread("web"), (Counts{{"n1", 2}, {"n2", 2}}));
}

TEST_F(Rebalancing, ASlotWithALocalVolumeOrAWritableBindStays) {
  for (const std::string_view mount : {per_slot_mount, reader_mount, bind_mount}) {
    World own{1};
    own.create(with_labels(spec_of("db", replicas(4), "", mount), automatic));
    own.add_node();
    own.run(Rebalance{{"db"}});
    own.wait(10min);
    EXPECT_EQ(own.tasks("db").size(), 4) << mount;
    EXPECT_THAT(preview_rebalance(own.state, own.service("db")).obstacle, HasSubstr("local volumes")) << mount;
  }
}

TEST_F(Rebalancing, ANodeThatRejectsTheTasksCostsOneAttempt) {
  world.create(with_labels(spec_of("web", replicas(6)), automatic));
  world.without_images = {"n2"};
  world.add_node();
  world.wait(1h);
  EXPECT_EQ(world.spread("web"), (Counts{{"n1", 6}}));
  EXPECT_EQ(world.state.tasks_on(NodeId{"n2"}).size(), 1);
}

TEST_F(Rebalancing, KeepsToConstraints) {
  world.create(with_labels(spec_of("web", replicas(4), R"("Placement":{"Constraints":["node.id!=n2"]})"), automatic));
  add_nodes(2);
  world.wait(10min);
  EXPECT_EQ(world.spread("web"), (Counts{{"n1", 2}, {"n3", 2}}));
}

}  // namespace
}  // namespace shoal::plan
