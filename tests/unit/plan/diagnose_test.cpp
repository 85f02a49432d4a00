#include "plan/doctor/diagnose.hpp"

#include <gmock/gmock.h>

#include "plan/nodes/node_reports.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

class Doctor : public testing::Test, protected World {
 protected:
  Findings findings() const { return diagnose(state, context.now); }

  // The only finding as one text, or else all of them with a prefix that no test expects.
  std::string sole_finding() const {
    const Findings found = findings();
    std::string text = found.size() == 1 ? "" : fmt::format("{} findings: ", found.size());
    for (const Finding& finding : found)
      text += fmt::format("{} | {} | {}", finding.subject, finding.cause, finding.remedy);
    return text;
  }

  void expect_sole_finding(const std::string& pattern) const {
    EXPECT_THAT(sole_finding(), testing::ContainsRegex("^" + pattern));
  }

  void create_with_policy(const std::string& policy, const std::string& mode = replicas(1)) {
    create(spec_of("web", mode, R"("RestartPolicy":{)" + policy + "}"));
  }

  void report_error(const Task& task, TaskState reached, const std::string& error) {
    apply(record_statuses(state, task.node, {{task.id, {.state = reached, .error = error}}}, context));
  }

  void end_all(TaskState end = TaskState::failed) {
    for (const Task& task : running("web")) report_error(task, end, end == TaskState::failed ? "exit (3)" : "");
    settle();
  }

  // Ends the tasks and waits until their replacements have just started.
  void crash(int times, TaskState end = TaskState::failed) {
    for (int i = 0; i < times; ++i) {
      end_all(end);
      for (int seconds = 0; running("web").empty() && seconds < 200; ++seconds) wait(1s);
    }
  }

  void force_update() {
    update("web", [](ServiceSpec& spec) { ++spec.task.force_update; });
    wait(30s);
  }
};

TEST_F(Doctor, ReportsUsedUpAttemptsUntilTheServiceIsUpdated) {
  create_with_policy(R"("MaxAttempts":2)", replicas(3));
  crash(3);
  wait(24h);
  expect_sole_finding("service web . it has used up its restart attempts, so 3 of 3 .*exit .3.*update --force web");
  force_update();
  EXPECT_EQ(findings(), Findings{});
}

TEST_F(Doctor, ReportsAReplicaThatIsNeverRestartedUnlessItSucceeded) {
  create_with_policy(R"("Condition":"none")");
  end_all(TaskState::complete);
  EXPECT_EQ(findings(), Findings{});
  force_update();
  end_all();
  expect_sole_finding("service web . its restart condition is none");
  update("web", [](ServiceSpec& spec) { spec.mode.replicated->replicas = 0; });
  EXPECT_EQ(findings(), Findings{});
}

TEST_F(Doctor, ReportsAReplicaThatADrainStoppedForGood) {
  create_with_policy(R"("Condition":"none")");
  set_availability(to_string(running("web").at(0).node), Availability::drain);
  expect_sole_finding("service web . its restart condition is none.*it lost its node");
}

TEST_F(Doctor, ForgetsAGlobalTaskWhoseNodeIsNoLongerCovered) {
  create_with_policy(R"("Condition":"none")", R"("Mode":{"Global":{}})");
  const Task task = running("web").at(0);
  report(task, TaskState::failed);
  expect_sole_finding("service web . .* 1 of 3 replicas stay down");
  set_availability(to_string(task.node), Availability::drain);
  EXPECT_EQ(findings(), Findings{});
}

TEST_F(Doctor, ReportsACrashLoopAtEveryMomentUntilATaskKeepsRunning) {
  create(spec_of("web", replicas(3)));
  crash(1);
  EXPECT_EQ(findings(), Findings{}) << "one crash is no loop";
  end_all();
  for (int second = 0; second < 69; ++second, wait(1s))
    expect_sole_finding("service web . it is in a crash loop: 3 of 3 .*exit .3.");
  EXPECT_EQ(running("web").size(), 3);
  wait(1s);
  EXPECT_EQ(findings(), Findings{});
}

TEST_F(Doctor, SeesACrashLoopWithAFixedDelayAndNoHistory) {
  Cluster cluster = state.cluster();
  cluster.spec.orchestration.task_history_limit = 1;
  Batch batch;
  batch.put(cluster);
  apply(batch);
  create_with_policy(R"("Delay":1000000000)");
  crash(4);
  restart_manager();
  ASSERT_EQ(tasks("web").size(), 1);
  expect_sole_finding("service web . it is in a crash loop.* 4 times in a row");
  force_update();
  EXPECT_EQ(findings(), Findings{});
}

TEST_F(Doctor, SeesASlowCrashLoop) {
  create(spec_of("web"));
  for (int i = 0; i < 3; ++i) {
    wait(3min);
    crash(1);
  }
  wait(5min);
  expect_sole_finding("service web . it is in a crash loop.* 3 times in a row");
  wait(1min);
  EXPECT_EQ(findings(), Findings{});
}

TEST_F(Doctor, TakesAServerThatExitsWithZeroAtOnceForALoop) {
  create(spec_of("web"));
  crash(2, TaskState::complete);
  expect_sole_finding("service web . it is in a crash loop.*it exited with 0");
}

TEST_F(Doctor, AcceptsAPeriodicCommandUntilItFails) {
  create_with_policy(R"("Delay":120000000000)");
  crash(3, TaskState::complete);
  end_all(TaskState::complete);
  EXPECT_EQ(findings(), Findings{});
  wait(2min);
  end_all();
  expect_sole_finding("service web . 1 of 1 replicas have failed, and wait out a restart delay of 120s");
  wait(2min);
  EXPECT_EQ(findings(), Findings{});
}

TEST_F(Doctor, ReportsAnImageThatIsAlwaysRejectedOnce) {
  create(spec_of("web", replicas(3), "", R"("Image":"bad")"));
  wait(5min);
  expect_sole_finding("service web . nodes keep rejecting its tasks.*see `docker service ps --no-trunc web`");
}

TEST_F(Doctor, ReportsAFailedJobUntilItHasRunAgain) {
  for (const char* mode : {R"("Mode":{"ReplicatedJob":{"MaxConcurrent":3}})", R"("Mode":{"GlobalJob":{}})"}) {
    create_with_policy(R"("Condition":"none")", mode);
    report(running("web").at(0), TaskState::complete);
    end_all();
    expect_sole_finding("service web . the job has failed: 2 of 3 ");
    force_update();
    end_all(TaskState::complete);
    EXPECT_EQ(findings(), Findings{});
    run(RemoveService{"web"});
  }
}

TEST_F(Doctor, AcceptsAJobThatSucceedsAfterRetries) {
  create_with_policy(R"("Condition":"on-failure")", R"("Mode":{"ReplicatedJob":{}})");
  crash(2);
  expect_sole_finding("service web . it is in a crash loop");
  end_all(TaskState::complete);
  EXPECT_EQ(findings(), Findings{});
}

TEST_F(Doctor, ReportsAnAutomaticRollbackUntilItIsAccepted) {
  create(spec_of("web", R"("UpdateConfig":{"FailureAction":"rollback"})"));
  set_image("web", "bad");
  wait(1h);
  ASSERT_EQ(update_state("web"), "rollback_completed");
  expect_sole_finding("service web . update rolled back.*`docker service update web`");
  const Tasks before = running("web");
  update("web", [](ServiceSpec& /*spec*/) {});
  EXPECT_EQ(findings(), Findings{});
  EXPECT_EQ(running("web"), before);
}

TEST_F(Doctor, ReportsAPausedUpdateAndItsCrashesAsOneButNoManualRollback) {
  create(spec_of("web", replicas(3)));
  set_image("web", "crash");
  wait(2min);
  expect_sole_finding("service web . update paused.*crash loop");
  run(UpdateService{
      .reference = "web", .version = service("web").meta.version, .spec = service("web").spec, .rollback = true});
  wait(1min);
  EXPECT_EQ(findings(), Findings{});
}

TEST_F(Doctor, ReportsAllPendingTasksOfAServiceAsOne) {
  create(spec_of("web", replicas(2000), R"("Placement":{"Constraints":["node.labels.disk==ssd"]})"));
  expect_sole_finding("task web[^ ]* and 1999 more . no suitable node");
}

TEST_F(Doctor, ReportsAnEngineThatStopsNothingOnceForAllServices) {
  const std::string on_n2 = R"("Placement":{"Constraints":["node.hostname==n2"]})";
  create(spec_of("web", replicas(10), on_n2));
  create(spec_of("api", replicas(10), on_n2));
  silent = {"n2"};
  run(RemoveService{"web"});
  run(RemoveService{"api"});
  for (const Task& task : tasks("web")) report_error(task, TaskState::running, "cannot stop " + to_string(task.id));
  wait(2min);
  expect_sole_finding("task web[^ ]* and 19 more . cannot stop");
  EXPECT_EQ(findings().at(0).node, "n2");
}

TEST_F(Doctor, ReportsADeadNodeOnceWithAllItsTasks) {
  create(spec_of("web", replicas(30)));
  edit_node("n2", [](Node& node) { node.manager_address = HostPort{"192.0.2.2", 2377}; });
  set_state("n2", NodeState::down);
  wait(5min);
  expect_sole_finding("node . it is down.*quorum.*addresses: 10.*docker node rm");
  set_state("n2", NodeState::ready);
  edit_node("n2", [](Node& node) { node.is_reachable = true; });
  EXPECT_EQ(findings(), Findings{});
}

TEST_F(Doctor, NeverAdvisesRemovingANodeThatHoldsData) {
  create(spec_of("db", "", "", R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data"}])"));
  const std::string home = to_string(running("db").at(0).node);
  for (const char* message : {"it left the cluster", "it was a manager; remove it with `docker node rm`"}) {
    edit_node(home, [&](Node& node) { node.status = {NodeState::down, message}; });
    wait(5min);
    EXPECT_THAT(findings().at(0).remedy, testing::ContainsRegex("bring the node back.*db.1.*shoal volume ls"));
    for (const Finding& finding : findings())
      EXPECT_THAT(finding.cause + finding.remedy, testing::Not(testing::HasSubstr("node rm")));
  }
}

TEST_F(Doctor, ReportsAStoredNetworkWhoseOptionHasNoEffect) {
  Network network = *state.find(NetworkId{run(CreateNetwork{network_of("back")})});
  network.spec.options["Encrypted"] = "true";
  Batch batch;
  batch.put(network);
  apply(batch);
  expect_sole_finding("network back . .*Encrypted");
}

}  // namespace
}  // namespace shoal::plan
