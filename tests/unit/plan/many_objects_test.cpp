// What one network or service costs must not depend on how many others there are.
#include <random>

#include "plan/views/view_tracker.hpp"
#include "plan/world.hpp"
#include "step_counter.hpp"

namespace shoal::plan {
namespace {

ServiceSpec published_spec(const std::string& name, int tasks, const std::string& network = "") {
  ServiceSpec spec = spec_of(name, replicas(tasks));
  spec.endpoint = EndpointSpec{.ports = {{.target = 80}}};
  if (!network.empty()) spec.task.networks = {{.target = {network}}};
  return spec;
}

// A cluster whose nodes' views are kept up to date, as by the dispatcher.
struct TrackedWorld : World {
  TrackedWorld() {
    for (const auto& [id, node] : state.all<Node>()) {
      views[id] = trackers.emplace(id, ViewTracker{id}).first->second.start(state);
    }
    on_change = [this](const Diff& diff) {
      const ViewInvalidation invalidation = invalidation_of(state, diff);
      for (auto& [id, tracker] : trackers) {
        if (!invalidation.concerns(id)) continue;
        tracker.note(invalidation);
        if (const auto changes = tracker.catch_up(state)) views[id] = updated(std::move(views[id]), *changes);
      }
    };
  }

  void expect_current_views() {
    for (const auto& [id, view] : views) ASSERT_FALSE(compare(view, derive_view(state, id))) << to_string(id);
  }

  std::map<NodeId, ViewTracker> trackers;
  std::map<NodeId, View> views;
};

// The steps of each operation, among `count` idle networks and as many services with ports.
std::map<std::string, std::uint64_t> steps_among(int count) {
  TrackedWorld world;
  for (int number = 0; number < count; ++number) {
    world.run(CreateNetwork{network_of(fmt::format("net{}", number), R"("Options":{"encrypted":""})")});
    world.create(published_spec(fmt::format("idle{}", number), 0));
  }
  std::map<std::string, std::uint64_t> steps;
  const auto measure = [&](const char* what, const Command& command) {
    steps[what] = count_steps([&] { world.run(command); });
  };
  measure("create a network", CreateNetwork{network_of("mine")});
  measure("create an encrypted network", CreateNetwork{network_of("sealed", R"("Options":{"encrypted":""})")});
  measure("name a subnet", CreateNetwork{network_of("named", R"("IPAM":{"Config":[{"Subnet":"172.30.0.0/24"}]})")});
  measure("create a service", CreateService{published_spec("web", 2, "mine")});
  measure("create a service on the full ingress", CreateService{published_spec("late", 0)});
  ServiceSpec edited = world.service("web").spec;
  edited.task.container.image = "v2";
  measure("update a service", UpdateService{"web", world.service("web").meta.version, edited});
  measure("replace a network", CreateNetwork{network_of("mine"), true});
  measure("replace a service", CreateService{published_spec("web", 2, "mine"), "", true});
  steps["finish the replacement"] = count_steps([&] { world.wait(1min); });
  measure("remove a service", RemoveService{"web"});
  measure("free a virtual IP", RemoveService{"idle0"});
  measure("remove a network", RemoveNetwork{"named"});
  measure("remove an encrypted network", RemoveNetwork{"sealed"});
  world.expect_current_views();
  return steps;
}

TEST(ManyObjects, AddNothingToTheCostOfAnOperation) {
  // Both are more than the ingress network has addresses for.
  const auto among_few = steps_among(260);
  for (const auto& [what, steps] : steps_among(2600)) {
    EXPECT_GT(steps, 0U) << what;
    EXPECT_LE(steps, among_few.at(what) * 11 / 10) << what;
  }
}

TEST(ManyObjects, AServicesPortsAreComparedOnceForAllTasksOfATemplate) {
  const auto steps_for = [](int tasks) {
    World world;
    ServiceSpec spec = published_spec("web", tasks);
    for (std::uint16_t target = 1000; target < 1500; ++target) spec.endpoint->ports.push_back({.target = target});
    world.create(spec);
    return count_steps([&] { derive_view(world.state, NodeId{"n1"}); });
  };
  EXPECT_LT(steps_for(20), 2 * steps_for(1));
}

TEST(ManyObjects, OnlyTheTasksOfAnOlderTemplateHavePortOverrides) {
  TrackedWorld world;
  ServiceSpec spec = published_spec("web", 3);
  spec.endpoint->ports.at(0).published = 8080;
  world.create(spec);
  world.update("web", [](ServiceSpec& edited) {
    edited.task.container.image = "slow";
    edited.endpoint->ports.at(0).target = 81;
  });
  world.expect_current_views();
  std::map<std::string, std::set<std::size_t>> overrides_by_image;
  for (const auto& [id, endpoint] : world.views.begin()->second.topology.endpoints) {
    const TaskTemplate& task_template = world.state.task_template_of(*world.state.find(id));
    overrides_by_image[task_template.spec.container.image].insert(endpoint->port_overrides.size());
  }
  EXPECT_EQ(overrides_by_image, (decltype(overrides_by_image){{"app", {1}}, {"slow", {0}}}));
}

TEST(ManyObjects, GiveEachFreedAddressToAServiceThatLacksOne) {
  World world;
  world.run(CreateNetwork{network_of("small", R"("IPAM":{"Config":[{"Subnet":"10.9.0.0/29"}]})")});
  for (int number = 0; number < 8; ++number) world.create(published_spec(fmt::format("s{}", number), 0, "small"));
  EXPECT_TRUE(world.service("s5").virtual_ips.empty());
  Batch removals;
  for (const char* name : {"s0", "s1", "s5"}) removals.erase(world.service(name).id);
  world.apply(removals);
  world.settle();
  for (const char* name : {"s6", "s7"}) EXPECT_EQ(world.service(name).virtual_ips.size(), 1U) << name;
}

TEST(ManyObjects, LeaveGapsThatAreFilledLowestFirst) {
  World world;
  for (const char* name : {"a", "b", "c"}) {
    world.run(CreateNetwork{network_of(name)});
    world.create(published_spec(name, 0));
  }
  world.run(RemoveService{"b"});
  world.run(RemoveNetwork{"b"});
  world.run(CreateNetwork{network_of("part", R"("IPAM":{"Config":[{"Subnet":"10.0.4.128/25"}]})")});
  for (const auto& [name, subnet, port] : {std::tuple{"d", "10.0.2.0/24", 30001}, {"e", "10.0.5.0/24", 30003}}) {
    const NetworkId id{world.run(CreateNetwork{network_of(name)})};
    EXPECT_EQ(to_string(*world.state.find(id)->ranges.at(0).subnet), subnet);
    world.create(published_spec(name, 0));
    EXPECT_EQ(world.service(name).ports.at(0).published, port);
  }
  world.update("a", [](ServiceSpec& spec) { spec.endpoint->ports.at(0).target = 81; });
  EXPECT_EQ(world.service("a").ports.at(0).published, 30000);
}

Command random_replacement(std::mt19937& random, const Snapshot& state) {
  const std::string name{"abc"[random() % 3]};
  const std::string network{"xy"[random() % 2]};
  const auto any_id_of = [&](const auto& table) {
    if (table.empty()) return std::string{name};
    return to_string(std::next(table.begin(), static_cast<std::ptrdiff_t>(random() % table.size()))->first);
  };
  switch (random() % 7) {
    case 0: return CreateNetwork{network_of(network, random() % 4 == 0 ? R"("Options":{"encrypted":""})" : ""), true};
    case 1: return RemoveNetwork{any_id_of(state.all<Network>())};
    case 2: return RemoveService{any_id_of(state.all<Service>())};
    default: break;
  }
  ServiceSpec spec = published_spec(name, static_cast<int>(random() % 3), random() % 4 == 0 ? "" : network);
  spec.endpoint->ports.at(0).published = static_cast<std::uint16_t>(80 + (random() % 4));
  if (random() % 3 == 0) spec.endpoint.reset();
  if (random() % 4 == 0) spec.task.container.image = "slow";
  const std::string auth = random() % 2 == 0 ? "one" : "other";
  for (const Service* service : state.named<Service>(name)) {
    if (holds_name(*service) && random() % 2 == 0) return UpdateService{name, service->meta.version, spec, false, auth};
  }
  return CreateService{spec, auth, true, true};
}

TEST(ManyObjects, AreRevisedInViewsExactlyAsIfDerivedAfresh) {
  for (unsigned seed = 0; seed < 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::mt19937 random{seed};
    TrackedWorld world;
    world.on_change = [&world, track = world.on_change](const Diff& diff) {
      track(diff);
      world.expect_current_views();
    };
    for (int step = 0; step < 60 && !HasFailure(); ++step) {
      if (random() % 8 == 0) world.silent = random() % 2 == 0 ? std::set<std::string>{"n2"} : std::set<std::string>{};
      if (random() % 4 == 0) world.wait(7s);
      EXPECT_FALSE(failed_with(world.attempt(random_replacement(random, world.state)), ErrorKind::internal));
    }
  }
}

}  // namespace
}  // namespace shoal::plan
