// A slot stays with its data, unless somebody says otherwise.
#include <gmock/gmock.h>

#include "base/codec.hpp"
#include "model/volumes/volume_listing.hpp"
#include "plan/doctor/volume_findings.hpp"
#include "plan/nodes/leadership.hpp"
#include "plan/nodes/node_reports.hpp"
#include "plan/nodes/volume_reports.hpp"
#include "plan/scheduler/volume_affinity.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

using testing::HasSubstr;
using Counts = std::map<std::string, int>;

constexpr std::string_view local_mount = R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data"}])";
constexpr std::string_view reader_mount =
    R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data","ReadOnly":true}])";
constexpr std::string_view global_mode = R"("Mode":{"Global":{}})";
constexpr std::string_view per_slot_mount =
    R"("Mounts":[{"Type":"volume","Source":"data-{{.Task.Slot}}","Target":"/data"}])";
constexpr std::string_view nfs_mount = R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data",
    "VolumeOptions":{"DriverConfig":{"Options":{"type":"nfs"}}}}])";
constexpr std::string_view bind_mount = R"("Mounts":[{"Type":"bind","Source":"/srv","Target":"/data"}])";

std::string failover(std::string_view value) { return fmt::format(R"("Labels":{{"shoal.failover":"{}"}})", value); }
std::string pinned_to(std::string_view node) {
  return fmt::format(R"("Placement":{{"Constraints":["node.id=={}"]}})", node);
}

struct Volumes : testing::Test {
  World world{1};

  // The one replica of db runs on n1, where a crowd makes the scheduler prefer n2.
  void deploy(std::string_view service = "", std::string_view task = "", std::string_view mount = local_mount) {
    world.create(spec_of("db", service, task, mount));
    crowd();
  }
  void crowd() {
    world.create(spec_of("crowd", replicas(3)));
    world.add_node();
  }
  void report(const char* node, const Strings& names, const Strings& removed = {}) {
    VolumeReport volumes{.removed = removed};
    for (const std::string& name : names) volumes.present.push_back({name, "local"});
    world.apply(record_volumes(world.state, {node}, volumes, world.context));
    world.settle();
  }
  // Workers can be removed, and n1 is the manager.
  void deploy_on_worker() {
    world.add_node();
    world.set_availability("n1", Availability::pause);
    world.create(spec_of("db", "", "", local_mount));
    report("n2", {"data"});
    world.set_availability("n1", Availability::active);
    world.set_state("n2", NodeState::down);
  }
  void rejoin_worker() {
    world.wait(1s);
    world.add_node();
    world.edit_node("n3", [](Node& node) { node.description.hostname = "n2"; });
  }
  // The first task of db fails on n1 without having been reported as running, and n1 then takes no more tasks.
  void fail_first_start(int exit_code) {
    world.silent = {"n1"};
    world.create(spec_of("db", "", "", local_mount));
    world.add_node();
    report("n1", {"data"});
    world.set_availability("n1", Availability::pause);
    const TaskStatus failed{.state = TaskState::failed, .container = ContainerStatus{"c0ffee", 0, exit_code}};
    world.apply(record_statuses(world.state, {"n1"}, {{world.live("db").at(0).id, failed}}, world.context));
    world.settle();
    world.wait(1min);
  }
  Strings release() { return world.attempt(ReleaseVolumes{"db"}).value().warnings; }
  Counts place(const std::string& service = "db") const { return world.spread(service); }
  std::string reason(const std::string& service = "db") const { return world.live(service).back().status.error; }
  std::string refusal(const Command& command) {
    const auto outcome = world.attempt(command);
    return outcome ? "" : outcome.error().message;
  }

  const Counts on_n1{{"n1", 1}};
  const Counts on_n2{{"n2", 1}};
};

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
  EXPECT_THAT(volume_findings(world.state).front().remedy, HasSubstr("`docker volume rm data`"));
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
  EXPECT_THAT(volume_findings(world.state).front().remedy,
              HasSubstr("`docker ps -aqf volume=data | xargs -r docker rm`"));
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
