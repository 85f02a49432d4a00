// A slot that has no data of its own, or has been released from it, looks its volumes up by name.
#include "plan/volumes_fixture.hpp"

namespace shoal::plan {
namespace {

TEST_F(Volumes, DrawTheirReadersUnlessTheirNodeCannotTakeThem) {
  deploy();
  report("n2", {"data"});
  world.create(spec_of("backup", replicas(2), "", reader_mount));
  world.create(spec_of("dump", R"("Mode":{"ReplicatedJob":{}})", "", reader_mount));
  EXPECT_EQ(place("backup"), (Counts{{"n1", 2}}));
  EXPECT_EQ(place("dump"), on_n1);
  world.set_availability("n1", Availability::drain);
  EXPECT_EQ(place("backup"), (Counts{{"n2", 2}}));
  EXPECT_THAT(release().at(0), HasSubstr("on node n2, which a read-only task mounts and may have created empty"));
}

TEST_F(Volumes, ThatAreNewKeepAReaderAndAWriterTogetherInEitherOrder) {
  for (const auto& [first, second] : {std::pair{reader_mount, local_mount}, std::pair{local_mount, reader_mount}}) {
    World fresh{3};
    fresh.silent = {"n1", "n2", "n3"};
    fresh.apply(execute(fresh.state, CreateService{spec_of("a", "", "", first)}, fresh.context).value().batch);
    fresh.create(spec_of("b", "", "", second));
    EXPECT_EQ(fresh.live("a").at(0).node, NodeId{"n1"});
    EXPECT_EQ(fresh.live("b").at(0).node, NodeId{"n1"});
  }
}

TEST_F(Volumes, ThatNoServiceWritesDrawOneReaderEach) {
  crowd();
  report("n1", {"data"});
  world.create(spec_of("web", "", "", reader_mount));
  EXPECT_EQ(place("web"), on_n1);
  world.update("web", [](ServiceSpec& spec) { spec.mode.replicated = {4}; });
  EXPECT_EQ(place("web"), (Counts{{"n1", 2}, {"n2", 2}}));
}

TEST_F(Volumes, WithTwoWritersAreNotSplitSilently) {
  deploy();
  world.create(spec_of("second", "", "", local_mount));
  world.set_availability("n1", Availability::drain);
  EXPECT_THAT(release(), testing::ElementsAre("db.1 starts on an empty volume",
                                              HasSubstr("second.1 stays on the old copy of volume data on node n1")));
  EXPECT_EQ(world.attempt(ReleaseVolumes{"second"}).value().warnings,
            Strings{"second.1 starts on the copy of volume data on node n2"});
  EXPECT_EQ(place("second"), on_n2);
}

TEST_F(Volumes, AreFoundByANewServiceAlsoThroughTemplates) {
  crowd();
  report("n1", {"data-2", "of-n1"});
  report("n2", {"data-1"});
  world.create(spec_of("db", replicas(2), "", per_slot_mount));
  EXPECT_EQ(world.running("db").at(0).node, NodeId{"n2"});
  EXPECT_EQ(world.running("db").at(1).node, NodeId{"n1"});
  world.create(
      spec_of("named", "", "", R"("Mounts":[{"Type":"volume","Source":"of-{{.Node.Hostname}}","Target":"/d"}])"));
  EXPECT_EQ(place("named"), on_n1);
}

TEST_F(Volumes, OfOneNameGoToOneSlotEach) {
  deploy();
  report("n1", {"data"});
  world.update("db", [](ServiceSpec& spec) { spec.mode.replicated = {2}; });
  EXPECT_EQ(place(), (Counts{{"n1", 1}, {"n2", 1}}));
}

TEST_F(Volumes, OnSeveralNodesAreNotGuessedAt) {
  crowd();
  report("n1", {"data"});
  report("n2", {"data"});
  world.create(spec_of("db", "", "", local_mount));
  EXPECT_THAT(reason(), HasSubstr("could be on any of the nodes n1, n2"));
  world.update("db", [](ServiceSpec& spec) { spec.task.placement = Placement{{"node.id==n1"}}; });
  EXPECT_EQ(place(), on_n1);
}

TEST_F(Volumes, ThatAConstraintRulesOutAreWaitedForUnlessTheyAreAnotherServices) {
  deploy("", pinned_to("n1"));
  report("n1", {"data"});
  world.create(spec_of("second", "", pinned_to("n2"), local_mount));
  EXPECT_EQ(place("second"), on_n2);
  world.run(RemoveService{"second"});
  report("n2", {}, {"data"});
  world.run(RemoveService{"db"});
  world.create(spec_of("renamed", "", pinned_to("n2"), local_mount));
  EXPECT_THAT(reason("renamed"), HasSubstr("is on node n1, which the service's placement rules out"));
}

TEST_F(Volumes, MakeAServiceGiveUpItsHighestSlotsFirst) {
  deploy("", "", per_slot_mount);
  world.update("db", [](ServiceSpec& spec) { spec.mode.replicated = {2}; });
  world.set_state("n1", NodeState::down);
  ASSERT_EQ(place(), on_n2);
  world.update("db", [](ServiceSpec& spec) { spec.mode.replicated = {1}; });
  ASSERT_EQ(world.live("db").size(), 1);
  EXPECT_EQ(world.live("db").at(0).slot, 1);
  EXPECT_EQ(world.live("db").at(0).reason, TaskReason::waiting_for_data);
}

TEST_F(Volumes, AreReleasedOnlyIfItIsClearWhichCopyComesNext) {
  deploy();
  world.add_node();
  for (const char* node : {"n1", "n2", "n3"}) report(node, {"data"});
  world.set_state("n1", NodeState::down);
  EXPECT_THAT(refusal(ReleaseVolumes{"db"}), HasSubstr("any of the nodes n2, n3; add a constraint"));
  report("n2", {}, {"data"});
  EXPECT_EQ(release(), Strings{"db.1 starts on the copy of volume data on node n3"});
  EXPECT_EQ(place(), (Counts{{"n3", 1}}));
}

TEST_F(Volumes, ThatWereLeftBehindAreNotReturnedToByChance) {
  deploy();
  report("n1", {"data"});
  world.set_availability("n1", Availability::drain);
  EXPECT_EQ(release(), Strings{"db.1 starts on an empty volume"});
  world.set_availability("n1", Availability::active);
  world.add_node();
  world.set_state("n2", NodeState::down);
  EXPECT_THAT(refusal(ReleaseVolumes{"db"}), HasSubstr("copy of volume data on node n1; add a constraint"));
  world.update("db", [](ServiceSpec& spec) { spec.task.placement = Placement{{"node.id==n1"}}; });
  EXPECT_EQ(release(), Strings{"db.1 starts on the copy of volume data on node n1, which an earlier move left behind"});
  EXPECT_EQ(place(), on_n1);
}

TEST_F(Volumes, ThatWereLeftBehindAreNoFindingWhileTheyMayBeTheLastCopy) {
  deploy();
  report("n1", {"data"});
  world.set_availability("n1", Availability::drain);
  release();
  report("n2", {"data"});
  ASSERT_EQ(volume_findings(world.state).size(), 1);
  EXPECT_THAT(volume_findings(world.state).front().remedy, HasSubstr("`shoal volume rm data --node n1`"));
  report("n2", {});
  EXPECT_EQ(volume_findings(world.state), Findings{});
  report("n2", {"data"});
  world.run(RemoveNode{"n2", true});
  EXPECT_EQ(volume_findings(world.state), Findings{});
}

TEST_F(Volumes, OfARemovedServiceGoToItsNewNameUnlessThereAreSeveral) {
  deploy("", pinned_to("n1"));
  world.wait(1s);
  world.create(spec_of("other", "", pinned_to("n2"), local_mount));
  world.run(RemoveService{"db"});
  world.create(spec_of("renamed", "", "", local_mount));
  EXPECT_EQ(place("renamed"), on_n1);

  world.run(RemoveService{"renamed"});
  world.run(RemoveService{"other"});
  world.create(spec_of("third", "", "", local_mount));
  EXPECT_THAT(reason("third"), HasSubstr("could be on any of the nodes"));
  EXPECT_THAT(reason("third"), testing::Not(HasSubstr("shoal volume release")));
}

TEST_F(Volumes, ThatNoEngineHasReportedYetKeepTheirServicesTogether) {
  world.add_node();
  world.silent = {"n1", "n2"};
  // The first two are placed in one pass, and the third in a later one.
  world.apply(execute(world.state, CreateService{spec_of("a", "", "", local_mount)}, world.context).value().batch);
  world.create(spec_of("b", "", "", local_mount));
  world.create(spec_of("c", "", "", local_mount));
  for (const char* name : {"a", "b", "c"}) EXPECT_EQ(world.live(name).at(0).node, NodeId{"n1"}) << name;
  world.create(spec_of("apart", "", pinned_to("n2"), local_mount));
  EXPECT_EQ(world.live("apart").at(0).node, NodeId{"n2"});
}

TEST_F(Volumes, ThatAFailedStartCreatedDoNotPinTheSlot) {
  fail_first_start(0);
  EXPECT_EQ(place(), on_n2);
}

TEST_F(Volumes, OfAContainerThatExitedBeforeItWasReportedPinTheSlot) {
  fail_first_start(1);
  EXPECT_THAT(reason(), HasSubstr("is on node n1, which is paused"));
}

TEST_F(Volumes, OfAServiceAreFoundByAJob) {
  deploy();
  world.create(spec_of("migrate", R"("Mode":{"ReplicatedJob":{}})", "", local_mount));
  EXPECT_EQ(place("migrate"), on_n1);
}

}  // namespace
}  // namespace shoal::plan
