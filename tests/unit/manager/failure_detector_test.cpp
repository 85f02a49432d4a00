#include <gtest/gtest.h>

#include "manager/dispatcher/node_condition.hpp"

namespace shoal::manager {
namespace {

using Names = std::set<std::string>;

// The manager is "m". Everyone has been heard for a while.
class Watch {
 public:
  explicit Watch(const Names& workers, bool has_routers = true, bool has_gateway = true) {
    for (const std::string& name : workers) nodes_[{name}] = share(Node{.id = {name}, .answers_probes = has_routers});
    nodes_[{"m"}] = share(Node{.id = {"m"}});
    Names routers = workers;
    if (has_gateway) routers.insert("gateway");
    pass(10s, workers, routers);
  }

  // Only these daemons and routers are heard meanwhile.
  void pass(Duration length, Names daemons, const Names& routers) {
    daemons.insert("m");
    for (; length > 0s; length -= FailureDetector::tick) {
      for (const std::string& name : daemons) failure_detector_.record_heartbeat({name});
      Probe replies = failure_detector_.to_probe();
      std::erase_if(replies.routers, [&](const NodeId& node) { return !routers.contains(to_string(node)); });
      replies.gateway = replies.gateway && routers.contains("gateway");
      failure_detector_.advance(nodes_, 5s, replies);
    }
  }

  LivenessState of(const char* name) const { return failure_detector_.liveness({name}); }

 private:
  Table<Node> nodes_;
  FailureDetector failure_detector_{{"m"}};
};

TEST(FailureDetector, TakesANodeForDeadWhenItsDaemonAndItsRouterHaveBeenSilentForSixSeconds) {
  Watch watch{{"a", "b"}};
  watch.pass(5s, {"b"}, {"b"});  // Half a second has gone already.
  EXPECT_EQ(watch.of("a"), LivenessState::heard);
  watch.pass(500ms, {"b"}, {"b"});
  EXPECT_EQ(watch.of("a"), LivenessState::dead);
}

TEST(FailureDetector, GivesFiveMinutesToASilentDaemonWhoseRouterAnswers) {
  Watch watch{{"a", "b"}};
  watch.pass(299s, {}, {"a", "b"});
  EXPECT_EQ(watch.of("a"), LivenessState::silent);
  watch.pass(2s, {}, {"a", "b"});
  EXPECT_EQ(watch.of("a"), LivenessState::abandoned);
  watch.pass(7s, {}, {"b"});
  EXPECT_EQ(watch.of("a"), LivenessState::dead);
}

TEST(FailureDetector, TakesAnotherNodesRouterAsWitness) {
  Watch watch{{"a", "b"}};
  watch.pass(7s, {}, {"b"});
  EXPECT_EQ(watch.of("a"), LivenessState::dead);
}

TEST(FailureDetector, WaitsThreePeriodsForANodeWhoseRouterHasNeverAnswered) {
  Watch watch{{"a", "b"}, false};
  watch.pass(14s, {"b"}, {});
  EXPECT_EQ(watch.of("a"), LivenessState::silent);
  watch.pass(1s, {"b"}, {});
  EXPECT_EQ(watch.of("a"), LivenessState::dead);
}

TEST(FailureDetector, DoubtsItsOwnLinkForTwoMinutesWhenAllWorkersGoAtOnce) {
  Watch watch{{"a", "b"}};
  watch.pass(2min, {}, {"gateway"});
  EXPECT_EQ(watch.of("a"), LivenessState::unreached);
  watch.pass(10s, {}, {"gateway"});
  EXPECT_EQ(watch.of("a"), LivenessState::dead);
}

TEST(FailureDetector, StartsCountingAfreshWhenTheFirstWorkerIsBack) {
  Watch watch{{"a", "b"}};
  watch.pass(1min, {}, {});
  watch.pass(5s, {"b"}, {"b"});
  EXPECT_EQ(watch.of("a"), LivenessState::silent);
  watch.pass(2s, {"b"}, {"b"});
  EXPECT_EQ(watch.of("a"), LivenessState::dead);
}

TEST(FailureDetector, AsksTheGatewayWhenThereIsOneWorker) {
  struct Case {
    bool answered_before;
    Names answering;
    LivenessState liveness;
  };
  for (const Case& c : {Case{true, {"gateway"}, LivenessState::dead},
                        {true, {}, LivenessState::unreached},
                        {false, {}, LivenessState::dead}}) {
    Watch watch{{"a"}, true, c.answered_before};
    watch.pass(7s, {}, c.answering);
    EXPECT_EQ(watch.of("a"), c.liveness);
  }
}

TEST(NodeCondition, FollowsTheObservation) {
  using enum NodeState;
  struct Case {
    const char* name;
    NodeCondition before;
    NodeObservation observation;
    NodeState state;
    bool fenced;
  };
  const protocol::NodeReport well;
  const protocol::NodeReport away{.is_engine_away = true};
  const protocol::NodeReport lost{.has_lost_engine = true};
  const Case cases[] = {
      {"joins", {unknown}, {LivenessState::heard, &well}, ready, false},
      {"between sessions", {ready}, {LivenessState::heard}, ready, false},
      {"silent", {ready}, {LivenessState::silent}, unknown, false},
      {"abandoned", {unknown}, {LivenessState::abandoned}, down, true},
      {"abandoned, with a database",
       {unknown},
       {.liveness = LivenessState::abandoned, .runs_replica_with_local_data = true},
       unknown,
       false},
      {"dead", {unknown}, {LivenessState::dead}, down, true},
      {"back, with a stale view", {down, "", true}, {LivenessState::heard, &well}, unknown, true},
      {"back, and purging", {unknown, "", true}, {LivenessState::heard, &well, true, true}, unknown, true},
      {"back, with a stuck container",
       {unknown, "", true},
       {.report = &well, .has_current_view = true, .is_stopping_tasks = true, .time_in_session = 16s},
       ready,
       false},
      {"back, with a stuck kernel", {unknown, "", true}, {.report = &well, .time_in_session = 16s}, down, true},
      {"back, and gone again", {unknown, "", true}, {LivenessState::heard}, down, true},
      {"back, and caught up", {down, "", true}, {LivenessState::heard, &well, true}, ready, false},
      {"its engine is away", {ready}, {LivenessState::heard, &away}, unknown, false},
      {"its engine is lost, but its router is sound", {unknown}, {LivenessState::heard, &lost}, down, false},
      {"a restarted daemon does not bring the engine back", {down}, {LivenessState::heard, &away}, down, false}};
  for (const Case& c : cases) {
    const NodeCondition after = compute_node_condition(c.before, c.observation);
    EXPECT_EQ(after.state, c.state) << c.name;
    EXPECT_EQ(after.fenced, c.fenced) << c.name;
  }
}

}  // namespace
}  // namespace shoal::manager
