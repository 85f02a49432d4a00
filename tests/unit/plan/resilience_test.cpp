// Drains, retired addresses, crash loops and lost nodes.
#include <gmock/gmock.h>

#include "plan/doctor/diagnose.hpp"
#include "plan/views/derive_view.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

using Counts = std::map<std::string, int>;

constexpr std::string_view on_net = R"("Networks":[{"Target":"net"}])";

// All of its replicas are on n1. The other node, n2, does nothing until it is told to.
void crowd_one_node(World& world, int count, UpdateConfig config) {
  ServiceSpec spec = spec_of("web", replicas(count));
  spec.update = config;
  world.create(spec);
  world.add_node();
  world.silent = {"n2"};
}

TEST(Drain, FollowsTheUpdateOrderAndParallelism) {
  for (const auto& [order, serving] : {std::pair{UpdateOrder::stop_first, 3}, {UpdateOrder::start_first, 5}}) {
    World world{1};
    crowd_one_node(world, 5, {.parallelism = 2, .order = order});
    world.set_availability("n1", Availability::drain);
    EXPECT_EQ(world.spread("web"), (Counts{{"n1", 5}}));
    for (const Task& task : world.live("web")) {
      if (to_string(task.node) == "n2") world.report(task, TaskState::ready);
    }
    world.restart_manager();
    EXPECT_EQ(world.spread("web"), (Counts{{"n1", serving}}));
    EXPECT_EQ(world.state.load_on({"n2"}).tasks, 2);
    world.silent = {};
    world.settle();
    EXPECT_EQ(world.spread("web"), (Counts{{"n2", 5}}));
  }
}

TEST(Drain, KeepsItsPaceOnAFullSubnet) {
  for (const UpdateOrder order : {UpdateOrder::stop_first, UpdateOrder::start_first}) {
    World world{1};
    world.run(CreateNetwork{network_of("net", R"("IPAM":{"Config":[{"Subnet":"10.9.0.0/29"}]})")});
    ServiceSpec spec = spec_of("web", replicas(4), on_net);
    spec.update = {.parallelism = 1, .order = order};
    world.create(spec);
    world.add_node();
    world.on_change = [&world](const Diff& /*diff*/) { EXPECT_GE(world.running("web").size(), 3); };
    world.set_availability("n1", Availability::drain);
    EXPECT_EQ(world.spread("web"), (Counts{{"n2", 4}}));
  }
}

TEST(Drain, SharesItsParallelismWithAnUpdate) {
  World world{1};
  crowd_one_node(world, 3, {.parallelism = 1});
  world.set_image("web", "v2");
  world.set_availability("n1", Availability::drain);
  EXPECT_EQ(world.state.load_on({"n2"}).tasks, 1);
}

TEST(Drain, EmptiesTheNodeThoughReplacementsHaveNowhereToGoOrNeverStart) {
  for (const UpdateOrder order : {UpdateOrder::stop_first, UpdateOrder::start_first}) {
    World world{1};
    crowd_one_node(world, 2, {.parallelism = 1, .order = order});
    world.set_availability("n1", Availability::drain);
    for (int slot = 0; slot < 2; ++slot) {
      for (const Task& task : world.live("web")) {
        if (task.status.state != TaskState::assigned) continue;
        world.report(task, TaskState::ready);
        world.report(task, TaskState::starting);
      }
      world.wait(5min);
    }
    EXPECT_EQ(world.spread("web"), Counts{});

    World alone{1};
    crowd_one_node(alone, 2, {.parallelism = 1, .order = order});
    alone.set_availability("n2", Availability::pause);
    alone.set_availability("n1", Availability::drain);
    EXPECT_EQ(alone.spread("web"), Counts{});
  }
}

TEST(SilentNode, KeepsWhatRunsAndLosesWhatHasNotStarted) {
  World world{2};
  world.create(spec_of("web", replicas(2)));
  world.silent = {"n2"};
  world.update("web", [](ServiceSpec& spec) { spec.mode.replicated = {4}; });
  world.set_state("n2", NodeState::unknown);
  EXPECT_EQ(world.spread("web"), (Counts{{"n1", 3}, {"n2", 1}}));
}

TEST(LostNode, HasItsTasksTakenOutOfEveryViewButKeepsTheirAddresses) {
  World world{2};
  world.run(CreateNetwork{network_of("net")});
  world.create(spec_of("web", replicas(2), on_net));
  const Task lost = *world.state.tasks_on({"n2"}).begin()->second;
  world.set_state("n2", NodeState::down);
  for (const char* node : {"n1", "n2"})
    EXPECT_FALSE(derive_view(world.state, {node}).topology.endpoints.contains(lost.id));
  EXPECT_TRUE(derive_view(world.state, {"n2"}).assignments.contains(lost.id));
  EXPECT_TRUE(world.state.addresses().is_held(lost.interfaces.at(0).address.address));
}

TEST(CrashLoops, BackOffUntilATaskRunsSteadilyUnlessADelayIsSet) {
  const auto delays = [](std::string_view policy, std::initializer_list<Duration> lifetimes) {
    World world{1};
    world.create(spec_of("web", "", policy));
    std::vector<std::int64_t> seconds;
    for (const Duration lifetime : lifetimes) {
      world.wait(lifetime);
      world.report(world.running("web").at(0), TaskState::failed);
      const Duration delay = world.live("web").at(0).start_after - world.context.now;
      seconds.push_back(delay / 1s);
      world.wait(delay);
      EXPECT_EQ(world.running("web").at(0).status.error, "");
    }
    return seconds;
  };
  EXPECT_THAT(delays("", {1s, 1s, 1s, 1s, 1s, 1s, 1s, 1min, 1s}),
              testing::ElementsAre(5, 10, 20, 40, 80, 120, 120, 5, 10));
  EXPECT_THAT(delays(R"("RestartPolicy":{"Delay":3000000000})", {1s, 1s, 1s}), testing::ElementsAre(3, 3, 3));
}

TEST(CrashLoops, OfTasksThatAreRejectedWhileTheyWaitDoNotSpin) {
  World world{1};
  world.silent = {"n1"};
  world.create(spec_of("web"));
  for (int i = 0; i < 2; ++i) world.report(world.live("web").at(0), TaskState::rejected);
  EXPECT_EQ(world.tasks("web").size(), 2);
  world.wait(5s);
  EXPECT_EQ(world.tasks("web").size(), 3);
}

std::vector<Ipv4> forwards(const World& world) {
  const View view = derive_view(world.state, {"n1"});
  return view.topology.load_balancers.at(world.service("web").id)->frontends.at(0).forwards;
}

Ipv4 address_of(const World& world) { return world.running("web").at(0).interfaces.at(0).address.address; }

TEST(Forwards, LastThirtySecondsOrAsTheLabelSays) {
  const std::pair<const char*, Duration> cases[] = {{R"("Labels":{})", 30s},
                                                    {R"("Labels":{"shoal.forward":"2m"})", 2min},
                                                    {R"("Labels":{"shoal.forward":"off"})", 0s},
                                                    {R"("EndpointSpec":{"Mode":"dnsrr"})", 0s}};
  for (const auto& [members, period] : cases) {
    World world{1};
    world.run(CreateNetwork{network_of("net")});
    world.create(spec_of("web", members, on_net));
    const Ipv4 retired = address_of(world);
    world.set_image("web", "v2");
    if (period > 0s) {
      world.wait(period - 1s);
      world.restart_manager();
      EXPECT_EQ(forwards(world), std::vector{retired}) << members;
      world.wait(1s);
    }
    EXPECT_EQ(forwards(world), std::vector<Ipv4>{}) << members;
  }
}

TEST(Forwards, GiveUpTheirAddressOnlyWhenThereIsNoOther) {
  World world{1};
  world.run(CreateNetwork{network_of("net", R"("IPAM":{"Config":[{"Subnet":"10.9.0.0/29"}]})")});
  world.create(spec_of("web", "", on_net));
  world.create(spec_of("other", "", on_net));
  const Ipv4 retired = address_of(world);
  world.set_image("web", "v2");
  world.run(RemoveService{"other"});  // Its two addresses have been free for less long.
  world.update("web", [](ServiceSpec& spec) { spec.mode.replicated = {3}; });
  EXPECT_EQ(forwards(world), std::vector{retired});
  world.update("web", [](ServiceSpec& spec) { spec.mode.replicated = {4}; });
  EXPECT_EQ(world.running("web").size(), 4);
  EXPECT_TRUE(world.state.all<AddressForward>().empty());
}

TEST(Forwards, AreOffByDefaultWhereOneReplicaCannotAnswerForAnother) {
  for (const char* container :
       {R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data"}])", R"("Hostname":"db-{{.Task.Slot}}")"}) {
    World world{1};
    world.run(CreateNetwork{network_of("net")});
    world.create(spec_of("web", "", on_net, container));
    world.set_image("web", "v2");
    EXPECT_EQ(forwards(world), std::vector<Ipv4>{}) << container;
    world.update("web", [](ServiceSpec& spec) { spec.labels["shoal.forward"] = "1m"; });
    world.set_image("web", "v3");
    EXPECT_EQ(forwards(world).size(), 1) << container;
  }
}

TEST(Diagnosis, NamesWhatIsStuckAndNotWhatIsOnlyUnderWay) {
  World world{1};
  world.create(spec_of("web"));
  world.create(spec_of("slow", "", "", R"("Image":"slow")"));
  world.silent = {"n1"};
  world.run(RemoveService{"web"});
  EXPECT_EQ(diagnose(world.state, world.context.now + 59s), Findings{});
  Strings causes;
  for (const Finding& finding : diagnose(world.state, world.context.now + 70s)) causes.push_back(finding.cause);
  EXPECT_EQ(causes, (Strings{"it was told to stop 70s ago", "it has been starting for 70s"}));
}

}  // namespace
}  // namespace shoal::plan
