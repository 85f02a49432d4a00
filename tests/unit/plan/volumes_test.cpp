// A slot stays with its data, unless somebody says otherwise.
#include "plan/volumes_fixture.hpp"

namespace shoal::plan {
namespace {

TEST_F(Volumes, OutlastUpdatesAndTheServiceItself) {
  deploy();
  world.set_image("db", "v2");
  EXPECT_EQ(place(), on_n1);
  world.run(RemoveService{"db"});
  world.restart_manager();
  world.create(spec_of("db", "", "", local_mount));
  EXPECT_EQ(place(), on_n1);
  world.update("db", [](ServiceSpec& spec) { spec.task.container.mounts.at(0).source = "other"; });
  EXPECT_EQ(place(), on_n2) << "it has no data there";
}

TEST_F(Volumes, AreWaitedForThroughADrainAnOutageAndAConstraint) {
  deploy();
  world.set_availability("n1", Availability::drain);
  world.wait(100h);
  EXPECT_THAT(reason(), HasSubstr("(volume data) is on node n1, which is drained"));
  world.set_availability("n1", Availability::active);
  EXPECT_EQ(place(), on_n1);

  world.set_state("n1", NodeState::down);
  world.wait(100h);
  world.restart_manager();
  EXPECT_THAT(reason(),
              HasSubstr("which is down; it starts as soon as that node can take it, or `shoal volume release db.1`"));
  world.set_state("n1", NodeState::ready);
  EXPECT_EQ(place(), on_n1);

  world.update("db", [](ServiceSpec& spec) { spec.task.placement = Placement{{"node.id==n2"}}; });
  EXPECT_THAT(reason(), HasSubstr("the service's placement rules out"));
}

TEST_F(Volumes, AreLeftOnlyOnceForEachReleaseAndTheOldCopyIsAFinding) {
  deploy();
  report("n1", {"data"});
  EXPECT_THAT(refusal(ReleaseVolumes{"db"}), HasSubstr("no slot of db is waiting"));
  EXPECT_THAT(refusal(ReleaseVolumes{"db", 1}), HasSubstr("db.1 is not waiting"));
  world.set_availability("n1", Availability::drain);
  EXPECT_THAT(refusal(ReleaseVolumes{"db", 2}), HasSubstr("service db has no slot 2"));
  Strings moves;
  world.on_change = [&moves](const Diff& diff) { std::ranges::copy(describe_moves(diff), std::back_inserter(moves)); };
  world.run(ReleaseVolumes{"db", 1});
  world.on_change = nullptr;
  EXPECT_EQ(place(), on_n2);
  EXPECT_EQ(moves, Strings{"db.1 has moved to node n2, and its data in volume data stays behind on node n1"});

  report("n2", {"data"});
  world.set_availability("n1", Availability::active);
  ASSERT_EQ(volume_findings(world.state).size(), 1);
  EXPECT_THAT(volume_findings(world.state).front().remedy, HasSubstr("`shoal volume rm data --node n1`"));
  EXPECT_EQ(encode(volume_listing(world.state)),
            R"([{"Name":"data","Copies":[)"
            R"({"Node":"n1","NodeID":"n1","Driver":"local","Shared":false,"Slots":[],"State":"stray"},)"
            R"({"Node":"n2","NodeID":"n2","Driver":"local","Shared":false,"Slots":["db.1"],"State":"in use"}]}])");

  world.set_state("n2", NodeState::down);
  world.wait(25h);
  EXPECT_THAT(reason(), HasSubstr("is on node n2")) << "the newer data is there";
  report("n1", {}, {"data"});
  EXPECT_EQ(volume_findings(world.state), Findings{});
}

TEST_F(Volumes, OfACacheAreWaitedForAsLongAsTheLabelSays) {
  deploy(failover(" 90S "));
  world.set_state("n1", NodeState::down);
  world.wait(89s);
  EXPECT_THAT(reason(), HasSubstr("which is down, so it waits 90s"));
  world.wait(1s);
  EXPECT_EQ(place(), on_n2);
  world.set_state("n1", NodeState::ready);
  world.set_image("db", "v2");
  EXPECT_EQ(place(), on_n2) << "the newer data is there";
  world.set_availability("n2", Availability::drain);
  EXPECT_EQ(place(), on_n1);
}

TEST_F(Volumes, AreTimedByTheReasonAndNotByItsText) {
  deploy(failover("90s"));
  world.set_state("n1", NodeState::down);
  const Timestamp began = world.context.now;
  world.wait(60s);
  Task reworded = world.live("db").at(0);
  EXPECT_EQ(reworded.reason, TaskReason::failover_delay);
  reworded.status.error = "the wording of another release";
  Batch batch;
  batch.put(reworded);
  world.apply(batch);
  world.settle();
  world.wait(29s);
  EXPECT_THAT(reason(), HasSubstr("so it waits 90s"));
  EXPECT_EQ(world.live("db").at(0).reason_since, began);
  world.wait(1s);
  EXPECT_EQ(place(), on_n2);
}

TEST_F(Volumes, GetTheirWholeWaitIfTheTaskWasStoredWithoutAReason) {
  deploy(failover("90s"));
  world.set_state("n1", NodeState::down);
  world.wait(60s);
  world.forget_reasons();
  world.restart_manager();
  world.wait(89s);
  EXPECT_EQ(world.live("db").at(0).reason, TaskReason::failover_delay);
  world.wait(1s);
  EXPECT_EQ(place(), on_n2);
}

TEST_F(Volumes, AreNotLeftBecauseOfALabelThatCameWithOtherVolumes) {
  deploy(replicas(2), "", per_slot_mount);
  world.set_availability("n1", Availability::drain);
  // The update stops at slot 1, whose new task never gets healthy. Slot 2 keeps its task of the old spec.
  world.update("db", [](ServiceSpec& spec) {
    spec.task.container.image = "slow";
    spec.task.container.mounts.at(0).source = "cache-{{.Task.Slot}}";
    spec.labels["shoal.failover"] = "5s";
  });
  world.wait(1min);
  const Tasks tasks = world.live("db");
  ASSERT_EQ(tasks.size(), 2);
  EXPECT_EQ(to_string(tasks[0].node), "n2");
  EXPECT_EQ(tasks[1].reason, TaskReason::waiting_for_data);
  EXPECT_THAT(tasks[1].status.error, HasSubstr("(volume data-2) is on node n1, which is drained"));
}

TEST_F(Volumes, GetTheirWholeWaitFromAManagerThatWasOff) {
  deploy(failover("60s"));
  world.set_state("n1", NodeState::down);
  world.context.awake_since = world.context.now += 1h;
  world.restart_manager();
  world.wait(59s);
  world.set_state("n1", NodeState::ready);
  EXPECT_EQ(place(), on_n1);
}

TEST_F(Volumes, OnSharedStorageFailOverAfterAMinuteAndAtOnceForADrainOrAConstraint) {
  deploy("", "", nfs_mount);
  world.set_state("n1", NodeState::down);
  world.wait(59s);
  EXPECT_THAT(reason(), HasSubstr("so it waits 60s"));
  world.wait(1s);
  EXPECT_EQ(place(), on_n2);
  world.set_state("n1", NodeState::ready);
  world.set_availability("n2", Availability::drain);
  EXPECT_EQ(place(), on_n1);
  world.set_availability("n2", Availability::active);
  world.update("db", [](ServiceSpec& spec) { spec.task.placement = Placement{{"node.id==n2"}}; });
  EXPECT_EQ(place(), on_n2);
}

TEST_F(Volumes, AreSharedIfTheEngineSaysSo) {
  deploy();
  world.apply(record_volumes(world.state, {"n1"}, {{{"data", "local", true}}}, world.context));
  world.set_availability("n1", Availability::drain);
  EXPECT_EQ(place(), on_n2);
  EXPECT_EQ(volume_findings(world.state), Findings{});
}

TEST_F(Volumes, AreNeverLeftUnderNeverUntilTheLabelChanges) {
  deploy(failover("never"), "", nfs_mount);
  world.set_availability("n1", Availability::drain);
  world.set_state("n1", NodeState::down);
  world.wait(100h);
  EXPECT_EQ(place(), Counts{});
  world.update("db", [](ServiceSpec& spec) { spec.labels["shoal.failover"] = "0s"; });
  EXPECT_EQ(place(), on_n2);
}

TEST_F(Volumes, AreWaitedForWhileTheLastTaskGivesUpItsShareEvenUnderStartFirst) {
  deploy(R"("UpdateConfig":{"Order":"start-first"})", R"("Resources":{"Reservations":{"NanoCPUs":1500000000}})");
  world.silent = {"n1"};
  world.set_image("db", "v2");
  world.wait(10min);
  world.silent = {};
  world.settle();
  EXPECT_EQ(place(), on_n1);
  EXPECT_EQ(world.images("db"), Strings{"v2"});
}

TEST_F(Volumes, AreNoReasonToStopATaskThatIsNotInTheWay) {
  deploy(R"("UpdateConfig":{"Order":"start-first"})");
  world.on_change = [this](const Diff& /*diff*/) { EXPECT_FALSE(world.running("db").empty()); };
  world.set_availability("n1", Availability::pause);
  world.set_image("db", "v2");
  world.set_availability("n1", Availability::active);
  EXPECT_EQ(world.images("db"), Strings{"v2"});
  world.update("db", [](ServiceSpec& spec) { spec.task.log_driver = Driver{"missing"}; });
  world.wait(10min);
  EXPECT_EQ(place(), on_n1);
}

TEST_F(Volumes, MayHaveBeenWrittenByATaskThatWasNeverReported) {
  world.silent = {"n1"};
  world.create(spec_of("db", "", "", local_mount));
  world.add_node();
  world.set_state("n1", NodeState::unknown);
  EXPECT_THAT(reason(), HasSubstr("is on node n1"));
  world.set_state("n1", NodeState::down);
  world.wait(25h);
  EXPECT_THAT(reason(), HasSubstr("is on node n1"));
  world.run(ReleaseVolumes{"db"});
  EXPECT_EQ(place(), on_n2);
}

TEST_F(Volumes, OfATaskThatMayHaveRunSinceABackupAreNotTakenForEmpty) {
  world.silent = {"n1"};
  world.create(spec_of("db", "", "", local_mount));
  world.apply(begin_epoch(world.state, {"n1"}, world.context));
  world.add_node();
  report("n1", {"data"});
  world.set_availability("n1", Availability::pause);
  const TaskStatus removed{.state = TaskState::failed, .container = ContainerStatus{"c0ffee"}};
  world.apply(record_statuses(world.state, {"n1"}, {{world.live("db").at(0).id, removed}}, world.context));
  world.settle();
  world.wait(1min);
  EXPECT_THAT(reason(), HasSubstr("is on node n1"));
}

TEST_F(Volumes, OfAnUnreportedTaskAreNotHiddenByANewerTaskWithoutThem) {
  world.silent = {"n1", "n2"};
  world.create(spec_of("db", "", "", local_mount));
  world.add_node();
  world.set_availability("n1", Availability::pause);
  const std::vector<Mount> mounts = world.service("db").spec.task.container.mounts;
  world.update("db", [](ServiceSpec& spec) { spec.task.container.mounts.clear(); });
  ASSERT_EQ(world.live("db").back().node, NodeId{"n2"});
  world.update("db", [&mounts](ServiceSpec& spec) { spec.task.container.mounts = mounts; });
  EXPECT_THAT(reason(), HasSubstr("is on node n1"));
}

TEST_F(Volumes, KeepTheirNodeFromBeingRemovedAndAreFoundWhenItJoinsAgain) {
  deploy_on_worker();
  EXPECT_THAT(refusal(RemoveNode{"n2"}), HasSubstr("has the data of db.1"));
  world.run(RemoveNode{"n2", true});
  world.wait(100h);
  EXPECT_THAT(reason(), HasSubstr("is on node n2, which was removed"));
  rejoin_worker();
  EXPECT_EQ(place(), Counts{}) << "a new machine of the same name lacks the data";
  report("n3", {"data"});
  EXPECT_EQ(place(), (Counts{{"n3", 1}}));
  EXPECT_EQ(volume_findings(world.state), Findings{});
}

TEST_F(Volumes, AreFoundOnANodeThatJoinedAgainBesideItsOldRecord) {
  deploy_on_worker();
  rejoin_worker();
  report("n3", {"data"});
  EXPECT_EQ(place(), (Counts{{"n3", 1}}));
  EXPECT_EQ(volume_listing(world.state).at(0).copies.size(), 1);
  EXPECT_EQ(refusal(RemoveNode{"n2"}), "");
}

TEST_F(Volumes, AreWaitedForIfTheyVanishButNotIfSomebodyRemovedThem) {
  deploy();
  report("n1", {"data"});
  report("n1", {});
  world.set_image("db", "v2");
  EXPECT_THAT(reason(), HasSubstr("whose engine no longer has it"));
  report("n1", {"data"});
  EXPECT_EQ(place(), on_n1);

  world.set_availability("n1", Availability::drain);
  report("n1", {}, {"data"});
  EXPECT_EQ(place(), on_n2);
}

TEST_F(Volumes, ThatVanishedAreNotCreatedEmptyByAnotherTask) {
  deploy();
  report("n1", {"data"});
  report("n1", {});
  world.create(spec_of("pinned", "", pinned_to("n1"), reader_mount));
  world.create(spec_of("everywhere", global_mode, "", reader_mount));
  world.create(spec_of("free", replicas(8), "", reader_mount));
  world.create(spec_of("job", R"("Mode":{"ReplicatedJob":{}})", pinned_to("n1"), reader_mount));
  for (const char* name : {"pinned", "job"})
    EXPECT_THAT(reason(name), HasSubstr("an empty volume data on node n1, where db.1 waits for its data")) << name;
  EXPECT_EQ(place("everywhere"), on_n2);
  EXPECT_EQ(place("free"), (Counts{{"n2", 8}}));

  report("n1", {"data"});
  EXPECT_EQ(place("pinned"), on_n1);
  EXPECT_EQ(place("everywhere"), (Counts{{"n1", 1}, {"n2", 1}}));
}

TEST_F(Volumes, AreNotCreatedEmptyByAGlobalTaskThatWasAssignedBeforeTheEngineWentAway) {
  deploy();
  report("n1", {"data"});
  world.silent = {"n1"};
  world.create(spec_of("backup", global_mode, pinned_to("n1"), reader_mount));
  world.set_state("n1", NodeState::unknown);
  report("n1", {});
  world.silent = {};
  world.set_state("n1", NodeState::ready);
  EXPECT_EQ(place("backup"), Counts{});
  EXPECT_THAT(reason("backup"), HasSubstr("where db.1 waits for its data"));
}

TEST_F(Volumes, ThatARejoinedNodeLacksAreNotCreatedThereUntilTheSlotIsReleased) {
  deploy_on_worker();
  world.run(RemoveNode{"n2", true});
  rejoin_worker();
  EXPECT_THAT(reason(), HasSubstr("the new node of that name lacks the volume; check that engine's"));
  world.create(spec_of("backup", global_mode, pinned_to("n3"), reader_mount));
  EXPECT_THAT(reason("backup"), HasSubstr("on node n2, where db.1 waits for its data"));
  release();
  EXPECT_EQ(place("backup"), (Counts{{"n3", 1}}));
}

TEST_F(Volumes, AreWaitedForAgainAfterAReleaseThatWasNotUsed) {
  deploy();
  const TaskId original = world.running("db").at(0).id;
  world.update("db", [](ServiceSpec& spec) { spec.task.placement = Placement{{"node.id==n33"}}; });
  release();
  world.update("db", [](ServiceSpec& spec) { spec.task.placement.reset(); });
  ASSERT_EQ(world.running("db").at(0).id, original);
  world.set_availability("n1", Availability::drain);
  EXPECT_THAT(reason(), HasSubstr("is on node n1, which is drained"));
}

TEST_F(Volumes, BindMountsPreferTheirNodeAndWaitOnlyIfTheLabelSays) {
  deploy("", "", bind_mount);
  world.set_image("db", "v2");
  EXPECT_EQ(place(), on_n1);
  world.set_state("n1", NodeState::down);
  EXPECT_EQ(place(), on_n2);
  world.set_state("n1", NodeState::ready);
  world.update("db", [](ServiceSpec& spec) { spec.labels["shoal.failover"] = "never"; });
  world.set_availability("n2", Availability::drain);
  EXPECT_THAT(reason(), HasSubstr("(bind mount /srv) is on node n2, which is drained"));
}

TEST_F(Volumes, LabelsThatWouldHaveNoEffectAreRefusedUnlessTheServiceHasThemAlready) {
  const std::string global = failover("never") + R"(,"Mode":{"Global":{}})";
  const std::pair<ServiceSpec, const char*> cases[] = {
      {spec_of("a", failover("never")), "needs a writable named volume or bind mount"},
      {spec_of("a", global, "", local_mount), "a global service's cannot"},
      {spec_of("a", R"("Labels":{"Shoal.failover":"never"})", "", local_mount), "as shoal.failover"},
      {spec_of("a", "", "", R"("Labels":{" shoal.failover":"never"})"), "as shoal.failover"},
      {spec_of("a", R"("Labels":{"shoal.forward":"1m"})"), "is on a network"},
      {spec_of("a", R"("Labels":{"shoal.ports":"80"})"), "needs a network"},
      {spec_of("a", R"("Labels":{"shoal.publish.source":"node"})"), "published in ingress mode"}};
  for (const auto& [spec, cause] : cases) EXPECT_THAT(refusal(CreateService{spec}), HasSubstr(cause));
  deploy(failover("never"));
  world.update("db", [](ServiceSpec& spec) { spec.task.container.mounts.clear(); });
  EXPECT_EQ(world.running("db").size(), 1);
}

TEST_F(Volumes, WithTwoWritersUnderStartFirstGetAWarning) {
  const auto warnings = [this](const ServiceSpec& spec) { return world.attempt(CreateService{spec})->warnings; };
  EXPECT_THAT(warnings(spec_of("a", R"("UpdateConfig":{"Order":"start-first"})", "", local_mount)),
              testing::ElementsAre(HasSubstr("write to volume data at the same time")));
  EXPECT_EQ(warnings(spec_of("b", "", "", local_mount)), Strings{});
}

}  // namespace
}  // namespace shoal::plan
