#include "swarm/conversion/convert.hpp"

#include <gmock/gmock.h>

#include "pki/token.hpp"
#include "swarm/way_back.hpp"

namespace shoal::swarm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Json parsed(std::string_view text) { return Json::parse(text).value(); }

Json& first_of(Json& list) { return list.get_if<Json::Array>()->front(); }

// One manager, and a service `db` with a volume for each slot, but no task yet.
class Convert : public testing::Test {
 protected:
  Convert() {
    swarm_.swarm = parsed(R"({"ID": "swarm", "Version": {"Index": 9}, "Spec": {"Name": "default"}})");
    for (const char* role : {"Worker", "Manager"})
      swarm_.swarm.edit("JoinTokens").set(role, pki::generate_join_token(""));
    swarm_.nodes = parsed(R"([{"ID": "n1", "Spec": {"Role": "manager"}, "Status": {"State": "ready"},
        "Description": {"Hostname": "one", "Platform": {"OS": "linux"}},
        "ManagerStatus": {"Reachability": "reachable", "Addr": "192.0.2.11:2377"}}])");
    swarm_.services = parsed(R"([{"ID": "db", "Version": {"Index": 30}, "Spec": {"Name": "db",
        "Mode": {"Replicated": {"Replicas": 2}}, "TaskTemplate": {"ContainerSpec": {"Image": "db",
        "Mounts": [{"Type": "volume", "Source": "data{{.Task.Slot}}", "Target": "/data", "Consistency": "cached"}]}}}}])");
    swarm_.raft.clusters["swarm"] = {};
    swarm_.raft.services["db"] = {.version = 30, .secret = "credentials"};
    surveys_[{"n1"}] = {};
  }

  Json& task_template() { return first_of(swarm_.services).edit("Spec").edit("TaskTemplate"); }

  void add_task(const std::string& id, int slot, std::string_view desired, std::string_view state) {
    swarm_.tasks.push_back(Json::Object{{"ID", id},
                                        {"ServiceID", "db"},
                                        {"NodeID", "n1"},
                                        {"Slot", slot},
                                        {"Spec", task_template()},
                                        {"DesiredState", desired},
                                        {"Status", Json::Object{{"State", state}}}});
    surveys_[{"n1"}].containers.push_back({.id = id, .task = {id}, .is_running = state == "running"});
  }

  Conversion run() const {
    const plan::Context context{.mint_id = random_id,
                                .generate_join_token = [](const Authority&) { return ""; },
                                .make_authority = [](const CaConfig&) { return Authority{}; }};
    return convert(swarm_, surveys_, context);
  }

  std::string obstacles() const {
    std::string text;
    for (const Finding& obstacle : run().obstacles) text += fmt::format("{}: {}\n", obstacle.subject, obstacle.cause);
    return text;
  }

  Export swarm_;
  NodeSurveys surveys_;
};

TEST_F(Convert, KeepsIdsAndVersionsAndGoesOnFromTheLatest) {
  const Conversion conversion = run();
  EXPECT_EQ(obstacles(), "");
  EXPECT_EQ(conversion.state.find(ServiceId{"db"})->registry_auth, "credentials");
  EXPECT_EQ(conversion.state.find(ServiceId{"db"})->meta.version, 30);
  EXPECT_EQ(conversion.state.revision(), 31);
}

TEST_F(Convert, RefusesAFieldThatWouldBeDroppedAlsoInThePreviousSpec) {
  task_template().edit("ContainerSpec").set("Unset", false);
  EXPECT_EQ(obstacles(), "");
  const Json plain = first_of(swarm_.services)["Spec"];
  task_template().edit("ContainerSpec").set("Devices", parsed(R"([{"Path": "/dev/dri"}])"));
  EXPECT_EQ(obstacles(), "service db: Shoal does not support TaskTemplate.ContainerSpec.Devices.Path\n");
  first_of(swarm_.services).set("PreviousSpec", std::exchange(first_of(swarm_.services).edit("Spec"), plain));
  EXPECT_THAT(obstacles(), HasSubstr("could not roll it back"));
}

TEST_F(Convert, RefusesNodesThatCannotMove) {
  Json& node = first_of(swarm_.nodes);
  node.edit("ManagerStatus").set("Reachability", "unreachable");
  EXPECT_THAT(obstacles(), HasSubstr("node one: the other managers cannot reach it"));
  node.edit("Spec").set("Role", "worker");
  EXPECT_THAT(obstacles(), HasSubstr("its role is changing"));
  node.edit("Status").set("State", "down");
  EXPECT_THAT(obstacles(), HasSubstr("it is down"));
  node.edit("Description").edit("Platform").set("OS", "windows");
  EXPECT_THAT(obstacles(), HasSubstr("only Linux nodes"));
}

TEST_F(Convert, NeedsEtcdOnlyForSeveralManagers) {
  surveys_[{"n1"}].etcd_problem = "etcd is not installed; install it";
  EXPECT_EQ(obstacles(), "");
  Json second = first_of(swarm_.nodes);
  second.set("ID", "n2");
  swarm_.nodes.push_back(second);
  surveys_[{"n2"}] = {};
  EXPECT_EQ(obstacles(), "node one: etcd is not installed\n");
}

TEST_F(Convert, RefusesWhatShoalLacksInTheSwarmItself) {
  swarm_.swarm.set("RootRotationInProgress", true);
  swarm_.swarm.edit("JoinTokens").set("Worker", "SWMTKN-2-1-a-b");
  swarm_.raft.volumes["v"] = {.name = "shared"};
  EXPECT_THAT(obstacles(), testing::AllOf(HasSubstr("rotated"), HasSubstr("FIPS"), HasSubstr("volume shared")));
  swarm_.swarm.edit("Spec").edit("CAConfig").set("ExternalCAs", parsed(R"([{"URL": "https://ca.example"}])"));
  EXPECT_THAT(obstacles(), HasSubstr("ExternalCAs"));
}

TEST_F(Convert, AdoptsWhatRunsAndMakesAgainWhatHasNotStarted) {
  add_task("old", 1, "shutdown", "failed");
  add_task("running", 1, "running", "running");
  add_task("stopping", 2, "shutdown", "running");
  add_task("preparing", 2, "running", "preparing");
  const Conversion conversion = run();
  EXPECT_THAT(conversion.kept.at({"n1"}), ElementsAre(testing::Field(&EngineContainer::id, "old"),
                                                      testing::Field(&EngineContainer::id, "running")));
  EXPECT_EQ(conversion.state.find(TaskId{"stopping"})->status.state, TaskState::shutdown);
  EXPECT_EQ(conversion.state.find(TaskId{"preparing"})->status.state, TaskState::assigned);
  EXPECT_THAT(conversion.restarts, testing::IsEmpty());
}

TEST_F(Convert, NamesAServiceWhoseTasksShoalWouldReplace) {
  task_template().edit("Placement").edit("Constraints").push_back("node.labels.gone==yes");
  add_task("running", 1, "running", "running");
  EXPECT_THAT(run().restarts, ElementsAre(testing::Field(&Finding::subject, "service db")));
}

TEST_F(Convert, TheWayBackStopsAtASlotWhoseNumberSwarmCannotGive) {
  add_task("first", 1, "running", "running");
  add_task("third", 3, "running", "running");
  const WayBack way_back = plan_way_back(run().state);
  EXPECT_THAT(way_back.services.at(0).slots, ElementsAre(SlotPlace{1, {"n1"}}, SlotPlace{3, {"n1"}}));
  EXPECT_EQ(placeable_slots(way_back.services.at(0), way_back), 1);
}

TEST_F(Convert, TheWayBackStopsAtASlotWhoseNodeSwarmsConstraintsExclude) {
  task_template().edit("Placement").edit("Constraints").push_back("node.hostname==two");
  add_task("first", 1, "running", "running");
  const WayBack way_back = plan_way_back(run().state);
  EXPECT_EQ(placeable_slots(way_back.services.at(0), way_back), 0);
}

TEST_F(Convert, ADrainedNodeIsPausedOnlyForTheWayBackToItsData) {
  first_of(swarm_.nodes).edit("Spec").set("Availability", "drain");
  add_task("first", 1, "running", "running");
  WayBack way_back = plan_way_back(run().state);
  EXPECT_EQ(way_back.nodes.at({"n1"}).availability, Availability::drain);
  EXPECT_THAT(pause_drained_nodes_with_data(way_back), ElementsAre("one"));
  EXPECT_EQ(way_back.nodes.at({"n1"}).availability, Availability::pause);
}

TEST_F(Convert, TakesTheStateOfTheRaftFilesThatTheApiShows) {
  RaftStates states{swarm_.raft, swarm_.raft};
  states.committed.clusters["swarm"].version = states.appended.clusters["swarm"].version = 9;
  states.committed.services["db"] = {.version = 20, .secret = "earlier"};
  EXPECT_EQ(match_with_api(states, swarm_).value().services.at("db").secret, "credentials");
  states.appended.secrets["hidden"] = {};
  EXPECT_THAT(match_with_api(states, swarm_).error().message, HasSubstr("a secret that the API does not list"));
}

}  // namespace
}  // namespace shoal::swarm
