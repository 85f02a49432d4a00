// A serving task stops only for a successor that is prepared, and an update that cannot get there fails in time.
#include <gmock/gmock.h>

#include "plan/doctor/diagnose.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

class Succession : public testing::Test, protected World {
 protected:
  using Spread = std::map<std::string, int>;

  static constexpr std::string_view everywhere = R"("Mode":{"Global":{}})";
  static constexpr std::string_view host_port =
      R"(,"EndpointSpec":{"Ports":[{"TargetPort":80,"PublishedPort":80,"PublishMode":"host"}]})";
  static constexpr std::string_view most_of_a_node = R"("Resources":{"Reservations":{"NanoCPUs":1500000000}})";
  static constexpr std::string_view one_per_node = R"("Placement":{"MaxReplicas":1})";
  static constexpr std::string_view data_volume = R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data"}])";
  static constexpr UpdateConfig start_first{.parallelism = 1, .order = UpdateOrder::start_first};

  void deploy(const std::string& service, UpdateConfig config = {.parallelism = 1}, std::string_view task = "",
              std::string_view container = "") {
    ServiceSpec spec = spec_of("web", service, task, container);
    spec.update = config;
    create(spec);
  }

  void start_over() {
    on_change = nullptr;
    run(RemoveService{"web"});
  }

  void keep_at_least(std::size_t count) {
    on_change = [this, count](const Diff& /*diff*/) { EXPECT_GE(running("web").size(), count); };
  }

  void reserve_too_much() {
    update("web", [](ServiceSpec& spec) {
      spec.task.resources = ResourceRequirements{.reservations = Resources{.nano_cpus = 64'000'000'000}};
    });
  }

  std::string update_message() const { return service("web").update_status->message; }
  Task newest() const { return std::ranges::max(tasks("web"), {}, &Task::created_revision); }

  std::string causes() const {
    std::string text;
    for (const Finding& finding : diagnose(state, context.now)) text += finding.cause + "\n";
    return text;
  }
};

TEST_F(Succession, AMissingImageCostsNoTaskInAnyModeOrderOrFailureAction) {
  const std::pair<FailureAction, const char*> actions[] = {{FailureAction::pause, "paused"},
                                                           {FailureAction::rollback, "rollback_completed"},
                                                           {FailureAction::proceed, "completed"}};
  for (const std::string& mode : {replicas(1), replicas(3) + std::string{host_port}, std::string{everywhere}}) {
    for (const UpdateOrder order : {UpdateOrder::stop_first, UpdateOrder::start_first}) {
      for (const auto& [action, outcome] : actions) {
        SCOPED_TRACE(fmt::format("{} {} {}", mode, order, action));
        deploy(mode, {.parallelism = 1, .failure_action = action, .order = order});
        const Tasks before = running("web");
        set_image("web", "bad");
        wait(1h);
        EXPECT_EQ(update_state("web"), outcome);
        EXPECT_EQ(running("web"), before);
        EXPECT_NE(causes(), "");
        set_image("web", "v2");
        EXPECT_EQ(images("web"), Strings(before.size(), "v2"));
        start_over();
      }
    }
  }
}

TEST_F(Succession, AReservationThatFitsNowhereFailsTheUpdateInTime) {
  for (const std::string& mode : {replicas(1), std::string{everywhere}}) {
    for (const FailureAction action : {FailureAction::pause, FailureAction::rollback}) {
      deploy(mode, {.parallelism = 1, .failure_action = action});
      const Tasks before = running("web");
      reserve_too_much();
      wait(29s);
      restart_manager();
      EXPECT_EQ(update_state("web"), "updating");
      wait(1s);
      EXPECT_EQ(update_state("web"), action == FailureAction::pause ? "paused" : "rollback_completed");
      EXPECT_THAT(causes(), testing::HasSubstr("could not be placed in time: no suitable node (insufficient res"));
      EXPECT_EQ(running("web"), before);
      start_over();
    }
  }
}

TEST_F(Succession, ASlowPullIsWaitedFor) {
  deploy(replicas(1));
  silent = {"n1", "n2", "n3"};
  set_image("web", "v2");
  report(newest(), TaskState::preparing);
  wait(1h);
  EXPECT_EQ(update_state("web"), "updating");
  silent = {};
  settle();
  wait(5s);
  EXPECT_EQ(update_state("web"), "completed");
}

TEST_F(Succession, AGlobalUpdateGoesOnWithoutASilentNodeWhichCatchesUpLater) {
  deploy(std::string{everywhere}, {.parallelism = 1, .failure_action = FailureAction::rollback});
  set_state("n2", NodeState::unknown);
  set_image("web", "v2");
  wait(1h);
  EXPECT_EQ(update_state("web"), "completed");
  EXPECT_EQ(images("web"), (Strings{"app", "v2", "v2"}));
  set_state("n2", NodeState::ready);
  EXPECT_EQ(images("web"), Strings(3, "v2"));
}

TEST_F(Succession, ATaskThatItsNodeNeverTakesUpFailsTheUpdateButGoesOn) {
  deploy(replicas(1));
  silent = {"n1", "n2", "n3"};
  set_image("web", "v2");
  wait(10min);
  EXPECT_EQ(update_state("web"), "updating");
  wait(1min);
  EXPECT_THAT(update_message(), testing::ContainsRegex("^update paused.*for too long"));
  EXPECT_EQ(images("web"), Strings{"app"});
  silent = {};
  settle();
  EXPECT_EQ(images("web"), Strings{"v2"});
}

TEST_F(Succession, APausedUpdateStopsNoFurtherTaskUntilItIsResumed) {
  deploy(replicas(2), {.parallelism = 2}, one_per_node);
  set_availability("n3", Availability::pause);
  silent = {"n2"};
  set_image("web", "v2");
  report(running("web").at(0), TaskState::failed);
  silent = {};
  wait(1h);
  EXPECT_EQ(images("web"), (Strings{"v2", "app"}));
  EXPECT_THAT(live("web").back().status.error, testing::HasSubstr("the update is paused"));
  update("web", [](ServiceSpec& /*spec*/) {});
  EXPECT_EQ(images("web"), Strings(2, "v2"));
}

TEST_F(Succession, AnUpdateThatContinuesSaysHowManyOldTasksAreLeft) {
  deploy(replicas(2), {.parallelism = 1, .failure_action = FailureAction::proceed});
  reserve_too_much();
  wait(1h);
  EXPECT_EQ(update_message(), "update completed; 2 old tasks could not be replaced yet");
}

TEST_F(Succession, AnOutdatedTaskThatEndsBeforeItsTurnIsReplacedWithoutTheRestartDelay) {
  deploy(replicas(2), {.parallelism = 1, .delay = 1h}, R"("RestartPolicy":{"Delay":600000000000})");
  set_image("web", "v2");
  report(running("web").back(), TaskState::failed);
  EXPECT_EQ(images("web"), Strings(2, "v2"));
}

TEST_F(Succession, ARollbackToAMissingImageCostsNoTask) {
  deploy(replicas(1), {.parallelism = 1}, "", R"("Image":"bad")");
  set_image("web", "app");
  wait(1min);
  keep_at_least(1);
  run(UpdateService{"web", service("web").meta.version, service("web").spec, true});
  wait(1h);
  EXPECT_EQ(update_state("web"), "rollback_paused");
}

TEST_F(Succession, SuccessorsThatAreAllPreparedLateStillTakeTurns) {
  deploy(replicas(3), {.parallelism = 1, .failure_action = FailureAction::proceed});
  silent = {"n1", "n2", "n3"};
  set_image("web", "v2");
  wait(1h);
  EXPECT_EQ(live("web").size(), 6);
  keep_at_least(2);
  silent = {};
  settle();
  EXPECT_EQ(images("web"), Strings(3, "v2"));
}

TEST_F(Succession, TheDoctorReportsAnOldTaskWhoseSuccessorIsNotTriedAgain) {
  deploy(replicas(1), {.parallelism = 1, .failure_action = FailureAction::proceed},
         R"("RestartPolicy":{"Condition":"none"})");
  set_image("web", "bad");
  wait(1h);
  EXPECT_EQ(images("web"), Strings{"app"});
  EXPECT_THAT(causes(), testing::HasSubstr("still run the earlier spec"));
}

TEST_F(Succession, StartFirstStopsATaskThatIsInTheWayAndSaysSo) {
  const std::tuple<std::string, std::string_view, const char*> cases[] = {
      {replicas(3) + std::string{host_port}, "", "host port 80/tcp"},
      {std::string{everywhere} + std::string{host_port}, "", "host port 80/tcp"},
      {replicas(3), one_per_node, "max replicas per node"},
      {replicas(3), most_of_a_node, "reservation"}};
  for (const auto& [mode, task, held] : cases) {
    SCOPED_TRACE(mode + held);
    deploy(mode, start_first, task);
    keep_at_least(2);
    silent = {"n1", "n2", "n3"};
    set_image("web", "v2");
    report(newest(), TaskState::ready);
    restart_manager();
    EXPECT_EQ(newest().desired, TaskState::ready);
    EXPECT_THAT(newest().status.error, testing::ContainsRegex(std::string{"^start-first is not possible.*"} + held));
    silent = {};
    settle();
    wait(5s);
    EXPECT_EQ(images("web"), Strings(3, "v2"));
    EXPECT_THAT(update_message(), testing::StartsWith("update completed; start-first was not possible for 3 tasks"));
    start_over();
  }
}

TEST_F(Succession, ASuccessorWithoutARecordedPredecessorIsInNoDeadlock) {
  const auto publish = [this](const std::string& name, std::uint16_t port) {
    update(name, [port](ServiceSpec& spec) { spec.endpoint->ports.at(0).published = port; });
  };
  for (const auto& [name, port] : std::map<std::string, std::uint16_t>{{"a", 80}, {"b", 81}}) {
    ServiceSpec spec = spec_of(name, replicas(3) + std::string{host_port});
    spec.endpoint->ports.at(0).published = port;
    create(spec);
  }
  publish("a", 81);
  Batch as_stored_by_the_release;
  for (Task task : live("a")) {
    task.predecessor = {};
    as_stored_by_the_release.put(std::move(task));
  }
  apply(as_stored_by_the_release);
  publish("b", 80);
  wait(30s);
  EXPECT_EQ(running("a").size(), 3);
  EXPECT_EQ(running("b").size(), 3);
}

TEST_F(Succession, ServicesThatExchangeHostPortsAreAllUpdated) {
  const auto publish = [this](const std::string& name, std::uint16_t port) {
    update(name, [port](ServiceSpec& spec) { spec.endpoint->ports.at(0).published = port; });
  };
  for (const std::string& mode : {replicas(3), std::string{everywhere}}) {
    for (const Strings& names : {Strings{"a", "b"}, Strings{"a", "b", "c"}}) {
      SCOPED_TRACE(fmt::format("{} of {}", names.size(), mode));
      const auto port_of = [&](std::size_t index) { return static_cast<std::uint16_t>(80 + index % names.size()); };
      for (std::size_t i = 0; i < names.size(); ++i) {
        ServiceSpec spec = spec_of(names[i], mode + std::string{host_port});
        spec.endpoint->ports.at(0).published = port_of(i);
        spec.update = UpdateConfig{.parallelism = 1};
        create(spec);
      }
      for (std::size_t i = 0; i < names.size(); ++i) {
        for (const std::string& name : names) EXPECT_EQ(running(name).size(), 3);
        publish(names[i], port_of(i + 1));
      }
      wait(5s);
      for (std::size_t i = 0; i < names.size(); ++i) {
        EXPECT_EQ(update_state(names[i]), "completed");
        for (const Task& task : running(names[i])) EXPECT_EQ(task.host_ports.at(0).published, port_of(i + 1));
      }
      for (const std::string& name : names) run(RemoveService{name});
    }
  }
}

TEST_F(Succession, StartFirstUsesASpareNodeRatherThanStopATask) {
  for (const std::string_view task : {one_per_node, most_of_a_node}) {
    deploy(replicas(2), start_first, task);
    keep_at_least(2);
    set_image("web", "v2");
    wait(5s);
    EXPECT_EQ(update_message(), "update completed");
    start_over();
  }
}

TEST_F(Succession, KeepsTheSpread) {
  for (const UpdateOrder order : {UpdateOrder::stop_first, UpdateOrder::start_first}) {
    for (const std::uint64_t parallelism : {0U, 1U, 2U}) {
      deploy(replicas(6), {.parallelism = parallelism, .order = order});
      for (const char* image : {"v2", "v3", "v4"}) {
        set_image("web", image);
        EXPECT_EQ(spread("web"), (Spread{{"n1", 2}, {"n2", 2}, {"n3", 2}})) << parallelism;
      }
      start_over();
    }
  }
}

TEST_F(Succession, ReplicasThatNeverFittedDoNotHoldUpTheOthers) {
  deploy(replicas(30), {.parallelism = 1}, one_per_node);
  set_image("web", "v2");
  wait(1min);
  EXPECT_EQ(images("web"), Strings(3, "v2"));
  EXPECT_EQ(update_state("web"), "completed");
}

TEST_F(Succession, AFullSubnetMakesEachTaskGiveItsAddressToItsSuccessor) {
  run(CreateNetwork{network_of("net", R"("IPAM":{"Config":[{"Subnet":"10.9.0.0/29"}]})")});
  deploy(replicas(4), start_first, R"("Networks":[{"Target":"net"}])");
  keep_at_least(3);
  set_image("web", "v2");
  EXPECT_EQ(images("web"), Strings(4, "v2"));
  keep_at_least(4);
  reserve_too_much();
  wait(1min);
  EXPECT_EQ(update_state("web"), "paused");
}

TEST_F(Succession, ASlotWithDataIsPreparedBesideItsPredecessorAndNeverOverlapsIt) {
  deploy(replicas(1), {.parallelism = 1}, most_of_a_node, data_volume);
  const Task first = running("web").at(0);
  on_change = [this](const Diff& /*diff*/) {
    const auto is_started = [](const Task& task) {
      return occupies_node(task) && task.status.state > TaskState::ready;
    };
    EXPECT_LE(std::ranges::count_if(tasks("web"), is_started), 1);
  };
  set_image("web", "bad");
  wait(1h);
  EXPECT_EQ(running("web"), Tasks{first});
  set_image("web", "v2");
  EXPECT_EQ(images("web"), Strings{"v2"});
  EXPECT_EQ(running("web").at(0).node, first.node);
  EXPECT_NE(state.find(first.id), nullptr) << "the rejected tasks must not push its logs out of the history";
}

TEST_F(Succession, ATaskWithDataStopsAtOnceWhileAnOlderManagerCouldLead) {
  deploy(replicas(1), {.parallelism = 1}, "", data_volume);
  edit_node("n3", [](Node& node) { node.manager_address = HostPort{}; });
  silent = {"n1", "n2", "n3"};
  set_image("web", "v2");
  EXPECT_EQ(images("web"), Strings{});
  silent = {};
  edit_node("n3", [](Node& node) { node.release = this_release(); });
  set_image("web", "bad");
  EXPECT_EQ(images("web"), Strings{"v2"});
}

TEST_F(Succession, NoSuccessorIsGivenAHeldHostPortWhileAnOlderManagerCouldLead) {
  const auto count_holders = [this] {
    return std::ranges::count_if(tasks("web"), [](const Task& task) { return is_assigned(task) && is_live(task); });
  };
  for (const UpdateOrder order : {UpdateOrder::stop_first, UpdateOrder::start_first}) {
    for (const bool is_promoted_midway : {false, true}) {
      SCOPED_TRACE(fmt::format("{} {}", order, is_promoted_midway));
      deploy(std::string{everywhere} + std::string{host_port}, {.parallelism = 1, .order = order});
      silent = {"n1", "n2", "n3"};
      if (is_promoted_midway) set_image("web", "v2");
      edit_node("n3", [](Node& node) {
        node.manager_address = HostPort{};
        node.release = {};
      });
      if (!is_promoted_midway) set_image("web", "v2");
      EXPECT_EQ(count_holders(), 3);
      EXPECT_EQ(images("web"), Strings(order == UpdateOrder::start_first ? 3 : 2, "app"));

      edit_node("n3", [](Node& node) { node.release = this_release(); });
      silent = {};
      settle();
      wait(5s);
      EXPECT_EQ(images("web"), Strings(3, "v2"));
      start_over();
    }
  }
}

TEST_F(Succession, StopFirstWaitsForTheWholeGracePeriodAndAMinute) {
  deploy(replicas(1), {.parallelism = 1}, "", R"("StopGracePeriod":85000000000)");
  silent = {"n1"};
  set_availability("n1", Availability::pause);
  update("web", [](ServiceSpec& spec) { spec.task.container.stop_grace_period = 1s; });
  wait(144s);
  restart_manager();
  EXPECT_EQ(newest().status.state, TaskState::ready);
  EXPECT_THAT(newest().status.error, testing::ContainsRegex("^waiting for task web.1.* to stop"));
  EXPECT_EQ(causes(), "");
  wait(1s);
  EXPECT_EQ(newest().status.state, TaskState::running);
}

TEST_F(Succession, ADrainKeepsATaskUntilAnotherNodeHasItsImage) {
  for (const std::string& mode : {replicas(1), std::string{R"("Mode":{"ReplicatedJob":{}})"}}) {
    create(spec_of("web", mode, R"("RestartPolicy":{"MaxAttempts":1})"));
    const Task first = running("web").at(0);
    without_images = {"n2", "n3"};
    set_availability("n1", Availability::drain);
    wait(1h);
    EXPECT_EQ(running("web"), Tasks{first});
    EXPECT_THAT(causes(), testing::HasSubstr("nodes keep rejecting its tasks"));
    without_images = {"n2"};
    wait(10min);
    EXPECT_EQ(spread("web"), (Spread{{"n3", 1}}));
    EXPECT_EQ(causes(), "");
    start_over();
    set_availability("n1", Availability::active);
  }
}

TEST_F(Succession, AStartFirstDrainEndsThoughItsSuccessorsFailBesideTheOldTask) {
  deploy(replicas(1), start_first);
  const Tasks before = running("web");
  silent = {"n2", "n3"};
  set_availability("n1", Availability::drain);
  for (int failures = 0; failures < 3; ++failures) {
    report(newest(), TaskState::ready);
    wait(1min);
    EXPECT_EQ(running("web"), before);
    report(newest(), TaskState::failed);
  }
  report(newest(), TaskState::ready);
  wait(1min);
  EXPECT_EQ(running("web"), Tasks{});
  EXPECT_EQ(newest().desired, TaskState::running);
}

TEST_F(Succession, ADrainOnAFullSubnetDoesNotWaitForASuccessorThatNoNodeCanTake) {
  run(CreateNetwork{network_of("net", R"("IPAM":{"Config":[{"Subnet":"10.9.0.0/29"}]})")});
  set_availability("n2", Availability::pause);
  set_availability("n3", Availability::pause);
  deploy(replicas(4), {.parallelism = 1}, R"("Networks":[{"Target":"net"}])");
  set_availability("n1", Availability::drain);
  EXPECT_EQ(running("web"), Tasks{});
}

TEST_F(Succession, ADrainThatIsCalledOffLeavesNoSuccessor) {
  deploy(replicas(1));
  const Tasks before = running("web");
  without_images = {"n2", "n3"};
  set_availability("n1", Availability::drain);
  wait(1min);
  set_availability("n1", Availability::active);
  without_images = {};
  wait(1h);
  EXPECT_EQ(live("web"), before);
  EXPECT_EQ(causes(), "");
}

TEST_F(Succession, AJobThatFinishesDuringADrainIsNotRunAgain) {
  create(spec_of("web", R"("Mode":{"ReplicatedJob":{}})"));
  const Task first = running("web").at(0);
  without_images = {"n2", "n3"};
  set_availability("n1", Availability::drain);
  wait(1h);
  report(first, TaskState::complete);
  without_images = {};
  wait(1h);
  EXPECT_EQ(live("web"), Tasks{});
  EXPECT_NE(state.find(first.id), nullptr);
}

TEST_F(Succession, ARejectionIsNoCrashAndDelaysNoNodeThatHasTheImage) {
  without_images = {"n1", "n2"};
  create(spec_of("web", replicas(2)));
  wait(5s);
  EXPECT_EQ(spread("web"), (Spread{{"n3", 2}}));
  EXPECT_EQ(causes(), "");

  set_image("web", "v2");
  EXPECT_EQ(images("web"), Strings(2, "v2"));
  wait(5s);
  EXPECT_EQ(update_state("web"), "completed");
}

TEST_F(Succession, ReplicasThatEveryNodeRejectedDoNotAllGoToOneOnceTheImageIsThere) {
  without_images = {"n1", "n2", "n3"};
  create(spec_of("web", replicas(3)));
  wait(12s);
  EXPECT_THAT(causes(), testing::Not(testing::HasSubstr("crash")));
  without_images = {};
  wait(1min);
  EXPECT_EQ(running("web").size(), 3);
  EXPECT_GT(spread("web").size(), 1);
}

TEST_F(Succession, AGlobalServiceSkipsTheNodesOfOtherPlatforms) {
  edit_node("n3", [](Node& node) { node.description.platform.os = "windows"; });
  deploy(std::string{everywhere}, {.parallelism = 1}, R"("Placement":{"Platforms":[{"OS":"linux"}]})");
  EXPECT_EQ(live("web").size(), 2);
  set_image("web", "v2");
  wait(5s);
  EXPECT_EQ(update_state("web"), "completed");

  update("web", [](ServiceSpec& spec) { spec.task.placement->platforms.at(0).architecture = "s390x"; });
  wait(1min);
  EXPECT_THAT(update_message(), testing::ContainsRegex("^update paused.*unsupported platform"));
  EXPECT_EQ(images("web"), Strings(2, "v2"));
}

}  // namespace
}  // namespace shoal::plan
