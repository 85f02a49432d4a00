// The leader's part in `shoal volume move`. The tests stand in for the manager that copies the data.
#include "model/volumes/move_plan.hpp"
#include "plan/volumes_fixture.hpp"

namespace shoal::plan {
namespace {

struct MovedVolumes : Volumes {
  void deploy_with_data(std::string_view service = "", std::string_view task = "") {
    deploy(service, task);
    report("n1", {"data"});
  }
  VolumeMoveId begin(const char* volume = "data") { return {world.run(BeginVolumeMove{volume, "n2"})}; }
  void finish_copy(const VolumeMoveId& move, const Strings& volumes = {"data"}) {
    report("n2", volumes);
    world.run(AdvanceVolumeMove{move, MoveStep::start});
  }
  bool has_move() const { return !world.state.all<VolumeMove>().empty(); }
};

TEST_F(MovedVolumes, StayStoppedWhileTheyAreCopiedAndThenStartOnTheNewNode) {
  deploy_with_data(failover("0"), R"("RestartPolicy":{"Condition":"none"})");
  const VolumeMoveId move = begin();
  for (int renewal = 0; renewal < 10; ++renewal) {
    world.wait(volume_move_lease / 2);
    world.run(AdvanceVolumeMove{move, MoveStep::renew});
    world.restart_manager();
  }
  EXPECT_TRUE(world.running("db").empty());
  EXPECT_THAT(reason(), HasSubstr("is being moved to node n2"));
  EXPECT_THAT(refusal(BeginVolumeMove{"data", "n2"}), HasSubstr("is being moved"));
  finish_copy(move);
  EXPECT_EQ(place(), on_n2);
  EXPECT_FALSE(has_move());
  EXPECT_TRUE(check_copy_is_unused(world.state, "data", *world.state.find(NodeId{"n1"})));
  EXPECT_FALSE(check_copy_is_unused(world.state, "data", *world.state.find(NodeId{"n2"})));
}

TEST_F(MovedVolumes, GoBackWhenTheCopyingManagerFallsSilentAndRefuseItsLateCopy) {
  deploy_with_data();
  const VolumeMoveId move = begin();
  report("n2", {"data"});
  world.wait(volume_move_lease);
  EXPECT_EQ(place(), on_n1);
  EXPECT_THAT(refusal(AdvanceVolumeMove{move, MoveStep::start}), HasSubstr("gave it up"));
}

TEST_F(MovedVolumes, GoBackIfTheNewNodeRejectsThemOrStopsTakingTasks) {
  deploy_with_data();
  world.without_images = {"n2"};
  finish_copy(begin());
  world.wait(1min);
  EXPECT_EQ(place(), on_n1);

  report("n2", {}, {"data"});
  const VolumeMoveId second = begin();
  world.set_availability("n2", Availability::pause);
  finish_copy(second);
  world.wait(1min);
  EXPECT_EQ(place(), on_n1);
  EXPECT_FALSE(has_move());
}

TEST_F(MovedVolumes, DoNotGoBackFromANodeThatMayHaveStartedThem) {
  deploy_with_data();
  world.silent = {"n2"};
  finish_copy(begin());
  world.set_state("n2", NodeState::down);
  world.wait(1h);
  EXPECT_TRUE(world.running("db").empty());
  EXPECT_THAT(reason(), HasSubstr("is on node n2, which is down"));
}

TEST_F(MovedVolumes, TakeAlongEverySlotAndVolumeThatDependsOnThem) {
  world.create(spec_of("db", "", "", local_mount));
  world.create(
      spec_of("backup", "", "", R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data","ReadOnly":true},
                                                      {"Type":"volume","Source":"dumps","Target":"/dumps"}])"));
  world.create(spec_of("idle", "", "", R"("Mounts":[{"Type":"volume","Source":"dumps","Target":"/dumps"}])"));
  world.update("idle", [](ServiceSpec& spec) { spec.mode.replicated->replicas = 0; });
  world.add_node();
  report("n1", {"data", "dumps"});
  const VolumeMoveId move = begin();
  EXPECT_EQ(world.state.find(move)->volumes, (std::set<std::string>{"data", "dumps"}));
  world.create(spec_of("latecomer", "", "", reader_mount));
  EXPECT_TRUE(world.running("latecomer").empty());
  finish_copy(move, {"data", "dumps"});
  world.update("idle", [](ServiceSpec& spec) { spec.mode.replicated->replicas = 1; });
  for (const char* service : {"db", "backup", "idle", "latecomer"}) EXPECT_EQ(place(service), on_n2) << service;
}

TEST_F(MovedVolumes, AreRefusedWhereACopyCouldNotServe) {
  deploy_with_data();
  world.create(spec_of("agent", global_mode, pinned_to("n1"), reader_mount));
  EXPECT_THAT(refusal(BeginVolumeMove{"data", "n2"}), HasSubstr("the global service agent mounts it"));
  world.run(RemoveService{"agent"});

  world.update("db", [](ServiceSpec& spec) { spec.mode.replicated->replicas = 2; });
  report("n2", {"data"});
  EXPECT_THAT(refusal(BeginVolumeMove{"data", "n2"}), HasSubstr("choose one with --from"));
  EXPECT_THAT(refusal(BeginVolumeMove{"data", "n2", "n1"}), HasSubstr("has a volume data that is in use"));
  world.edit_node("n1", [](Node& node) {
    node.manager_address = HostPort{"n1", 2377};
    node.release = {};
  });
  EXPECT_THAT(refusal(BeginVolumeMove{"data", "n2", "n1"}), HasSubstr("upgrade every manager first"));
}

}  // namespace
}  // namespace shoal::plan
