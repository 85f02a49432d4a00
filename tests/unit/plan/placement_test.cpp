// Where tasks go, what they are given there, and what the nodes are told.
#include "plan/allocator/subnets.hpp"
#include "plan/views/derive_view.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

using Counts = std::map<std::string, int>;

constexpr std::string_view on_aliased_net = R"("Networks":[{"Target":"net","Aliases":["alias"]}])";
constexpr std::string_view small_subnet = R"("IPAM":{"Config":[{"Subnet":"10.9.0.0/29"}]})";
constexpr std::string_view dnsrr = R"(,"EndpointSpec":{"Mode":"dnsrr"})";
constexpr std::string_view host_80 =
    R"("EndpointSpec":{"Ports":[{"TargetPort":80,"PublishedPort":80,"PublishMode":"host"}]})";
constexpr std::string_view any_port = R"("EndpointSpec":{"Ports":[{"TargetPort":80}]})";
constexpr std::string_view volume = R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data"}])";

std::string address_of(const Task& task) { return to_string(task.interfaces.at(0).address.address); }

TEST(Scheduling, ExplainsEachRefusal) {
  struct Case {
    std::string_view service;
    const char* task;
    std::size_t placed;  // Out of three, on two nodes.
    const char* reason;
  };
  const Case cases[] = {
      {"", R"("Placement":{"Constraints":["node.labels.a==b"]})", 0, "scheduling constraints not satisfied on 2 nodes"},
      {"", R"("Placement":{"Platforms":[{"OS":"windows"}]})", 0, "unsupported platform on 2 nodes"},
      {"", R"("Placement":{"MaxReplicas":1,"Platforms":[{"Architecture":"amd64"}]})", 2,
       "max replicas per node limit exceed"},
      {"", R"("Resources":{"Reservations":{"NanoCPUs":1500000000}})", 2, "insufficient resources on 2 nodes"},
      {"", R"("Resources":{"Reservations":{"MemoryBytes":9223372036854775807}})", 0,
       "insufficient resources on 2 nodes"},
      {"", R"("LogDriver":{"Name":"loki"})", 0, "missing plugin on 2 nodes"},
      {host_80, "", 2, "host-mode port already in use on 2 nodes"},
  };
  for (const Case& c : cases) {
    World world;
    world.set_availability("n3", Availability::drain);
    ServiceSpec spec = spec_of("web", c.service, c.task);
    spec.mode.replicated = {3};
    world.create(spec);
    EXPECT_EQ(world.running("web").size(), c.placed) << c.reason;
    const TaskStatus status = world.live("web").back().status;
    EXPECT_EQ(status.state, TaskState::pending);
    EXPECT_EQ(status.error, fmt::format("no suitable node ({}; 1 node not available for new tasks)", c.reason));
  }
}

TEST(Scheduling, SharesOutGenericResourcesAsTheyAppear) {
  World world{2};
  world.create(spec_of(
      "web", replicas(3),
      R"("Resources":{"Reservations":{"GenericResources":[{"DiscreteResourceSpec":{"Kind":"gpu","Value":2}}]}})"));
  world.edit_node("n1", [](Node& node) {
    for (const char* name : {"a", "b", "c"}) node.description.resources.generic.push_back({NamedResource{"gpu", name}});
  });
  ASSERT_EQ(world.spread("web"), (Counts{{"n1", 1}}));
  EXPECT_EQ(world.running("web")[0].generic_resources.at(1).named->value, "b");
  world.edit_node("n2",
                  [](Node& node) { node.description.resources.generic = {{.discrete = DiscreteResource{"gpu", 4}}}; });
  EXPECT_EQ(world.spread("web"), (Counts{{"n1", 1}, {"n2", 2}}));
}

TEST(Scheduling, SpreadsOverLabelsThenNodes) {
  World world;
  world.edit_node("n1", [](Node& node) { node.spec.labels["zone"] = "a"; });
  world.create(spec_of("web", replicas(8),
                       R"("Placement":{"Preferences":[{"Spread":{"SpreadDescriptor":"node.labels.zone"}}]})"));
  EXPECT_EQ(world.spread("web"), (Counts{{"n1", 4}, {"n2", 2}, {"n3", 2}}));
  world.create(spec_of("other", replicas(5)));
  EXPECT_EQ(world.spread("other"), (Counts{{"n1", 1}, {"n2", 2}, {"n3", 2}}));
}

TEST(Scheduling, LeavesANodeAfterFiveFailures) {
  World world{2};
  world.create(spec_of("web"));
  for (int failures = 0; failures < 5; ++failures) {
    EXPECT_EQ(world.spread("web"), (Counts{{"n1", 1}}));
    world.report(world.running("web").at(0), TaskState::failed);
    world.wait(world.live("web").at(0).start_after - world.context.now);
  }
  EXPECT_EQ(world.spread("web"), (Counts{{"n2", 1}}));
}

TEST(Scheduling, PlacesThousandsEvenly) {
  World world{50};
  world.run(CreateNetwork{network_of("net", R"("IPAM":{"Config":[{"Subnet":"10.9.0.0/16"}]})")});
  world.create(spec_of("web", replicas(2000), on_aliased_net));
  ASSERT_EQ(world.spread("web").size(), 50);
  for (const auto& [node, count] : world.spread("web")) EXPECT_EQ(count, 40) << node;
}

TEST(Starting, WaitsForAStoppingHolder) {
  struct Case {
    std::string_view service;
    std::string_view container;
    const char* reason;
  };
  for (const Case& c : {Case{host_80, "", "waiting for port 80/tcp"}, Case{"", volume, "waiting for volume data"}}) {
    World world{1};
    world.create(spec_of("web", c.service, "", c.container));
    const Task old = world.running("web").at(0);
    world.silent = {"n1"};
    world.run(RemoveService{"web"});
    world.create(spec_of("web", c.service, "", c.container));
    world.report(world.live("web").at(0), TaskState::ready);
    world.wait(1h);
    EXPECT_EQ(world.live("web").at(0).desired, TaskState::ready);
    EXPECT_TRUE(world.live("web").at(0).status.error.starts_with(c.reason));
    world.report(old, TaskState::shutdown);
    EXPECT_EQ(world.live("web").at(0).desired, TaskState::running);
    EXPECT_EQ(world.live("web").at(0).status.error, "");
  }
}

TEST(Starting, StartFirstOverlapsOnVolumes) {
  World world{1};
  world.create(spec_of("web", replicas(2) + R"(,"UpdateConfig":{"Parallelism":1,"Order":"start-first"})", "", volume));
  world.silent = {"n1"};
  world.set_image("web", "v2");
  world.report(world.live("web").at(1), TaskState::running);
  EXPECT_EQ(world.tasks("web").front().desired, TaskState::shutdown);
  EXPECT_EQ(world.tasks("web").back().desired, TaskState::running);
  EXPECT_EQ(world.tasks("web").size(), 4);
}

TEST(Subnets, ComeFromThePoolsAroundThoseInUse) {
  World world{1, {.address_pools = {*Cidr::parse("10.0.0.0/22"), *Cidr::parse("10.5.0.0/24")}}};
  world.run(CreateNetwork{network_of("own", R"("IPAM":{"Config":[{"Subnet":"10.0.1.16/28"}]})")});
  for (const char* want : {"10.0.2.0/24", "10.0.3.0/24", "10.5.0.0/24"}) {
    const NetworkId id{world.run(CreateNetwork{network_of(world.context.mint_id())})};
    EXPECT_EQ(to_string(*world.state.find(id)->ranges.at(0).subnet), want);
  }
  EXPECT_FALSE(world.attempt(CreateNetwork{network_of("more")}));
  EXPECT_TRUE(world.attempt(CreateNetwork{network_of("lan", R"("Driver":"macvlan")")}));
}

TEST(Subnets, KeepClearOfNodesRangesWhileThePoolsHaveRoom) {
  const Cluster cluster{.address_pools = {*Cidr::parse("10.0.0.0/22")}, .subnet_size = 24};
  const auto chosen = [&](const char* in_use) {
    return to_string(*choose_ranges(cluster, {}, {}, {*Cidr::parse(in_use)})->at(0).subnet);
  };
  EXPECT_EQ(chosen("10.0.0.128/25"), "10.0.1.0/24");
  EXPECT_EQ(chosen("10.0.0.0/23"), "10.0.2.0/24");
  EXPECT_EQ(chosen("10.0.0.0/16"), "10.0.0.0/24") << "an overlap, which is reported, is better than no network";
}

TEST(Addresses, RespectRangeGatewayAndReservations) {
  World world;
  NetworkSpec network =
      network_of("net", R"("IPAM":{"Config":[{"Subnet":"10.9.0.0/24","IPRange":"10.9.0.8/30","Gateway":"10.9.0.9"}]})");
  network.ipam.ranges[0].reserved["printer"] = Ipv4::of(10, 9, 0, 10);
  world.run(CreateNetwork{network});
  world.create(spec_of("web", replicas(2), on_aliased_net));
  EXPECT_EQ(to_string(world.service("web").virtual_ips.at(0).address), "10.9.0.8/24");
  ASSERT_EQ(world.running("web").size(), 1);
  EXPECT_EQ(address_of(world.running("web")[0]), "10.9.0.11");
}

TEST(Addresses, AreReusedLongestFreeFirst) {
  World world;
  world.run(CreateNetwork{network_of("net", small_subnet)});
  world.create(spec_of("web", replicas(5).append(dnsrr),
                       std::string{on_aliased_net} + R"(,"RestartPolicy":{"Condition":"none"})"));
  const Tasks tasks = world.running("web");
  world.report(tasks.at(3), TaskState::failed);
  world.report(tasks.at(1), TaskState::failed);
  world.create(spec_of("next", replicas(1).append(dnsrr), on_aliased_net));
  EXPECT_EQ(address_of(world.running("next").at(0)), address_of(tasks[3]));
}

TEST(Addresses, StayHeldAcrossARemovedNetwork) {
  World world{1};
  world.run(CreateNetwork{network_of("net", small_subnet)});
  world.create(spec_of("web", replicas(5).append(dnsrr), on_aliased_net));
  world.silent = {"n1"};
  world.run(RemoveService{"web"});
  world.run(RemoveNetwork{"net"});
  world.run(CreateNetwork{network_of("net", small_subnet)});
  EXPECT_EQ(world.attempt(CreateService{spec_of("web", replicas(4), on_aliased_net)})->warnings.size(), 1);
  for (const Task& task : world.live("web"))
    EXPECT_TRUE(task.status.error.contains("net (10.9.0.0/29) has no free address"));
  world.silent = {};
  world.settle();
  EXPECT_EQ(world.running("web").size(), 4);
  EXPECT_EQ(world.service("web").virtual_ips.size(), 1);
}

TEST(Addresses, IngressIsAttachedOnlyWhereNothingElseLeadsOut) {
  struct Case {
    std::string_view service;
    const char* networks;
    Strings want;  // The primary one has a star.
  };
  const Case cases[] = {
      {"", R"([{"Target":"host"}])", {}},
      {any_port, "[]", {"ingress*"}},
      {any_port, R"([{"Target":"inner"}])", {"ingress*", "inner"}},
      {any_port, R"([{"Target":"inner"},{"Target":"net"}])", {"inner", "net*"}},
      {any_port, R"([{"Target":"outer"},{"Target":"net"}])", {"outer", "net*"}},
      {host_80, R"([{"Target":"inner"}])", {"inner*"}},
  };
  for (const Case& c : cases) {
    World world;
    world.run(CreateNetwork{network_of("net")});
    world.run(CreateNetwork{network_of("outer")});
    world.run(CreateNetwork{network_of("inner", R"("Internal":true)")});
    world.create(spec_of("web", c.service, std::string{R"("Networks":)"} + c.networks));
    const Task task = world.running("web").at(0);
    Strings attached;
    for (const Interface& one : task.interfaces)
      attached.push_back(world.state.find(one.network)->spec.name + (one.primary ? "*" : ""));
    EXPECT_EQ(attached, c.want);
    EXPECT_EQ(world.service("web").virtual_ips.size(), c.want.size());
    EXPECT_EQ(task.has_egress, c.service == any_port);
  }
}

TEST(Ports, ChosenNumbersAreFreeAndStable) {
  World world{1};
  world.create(spec_of("a", any_port));
  world.create(spec_of("host", replicas(2) + R"(,"EndpointSpec":{"Ports":[{"TargetPort":80,"PublishMode":"host"}]})"));
  EXPECT_EQ(world.running("host").at(0).host_ports.at(0).published, 30001);
  EXPECT_EQ(world.running("host").at(1).host_ports.at(0).published, 30002);
  EXPECT_FALSE(world.attempt(
      CreateService{spec_of("b", R"("EndpointSpec":{"Ports":[{"TargetPort":80,"PublishedPort":30002}]})")}));
  world.create(spec_of("b", any_port));
  world.run(RemoveService{"a"});
  world.update("b",
               [](ServiceSpec& spec) { spec.endpoint->ports.insert(spec.endpoint->ports.begin(), {.target = 81}); });
  EXPECT_EQ(world.service("b").ports.at(0).published, 30000);
  EXPECT_EQ(world.service("b").ports.at(1).published, 30003);
}

TEST(Placement, AnImageThatOneSystemRejectsGoesToTheOther) {
  World world{4};
  for (const char* id : {"n2", "n3", "n4"})
    world.edit_node(id, [](Node& node) { node.description.platform.os = node.spec.labels["zone"] = "windows"; });
  world.silent = {"n2", "n3", "n4"};
  world.create(spec_of("web", replicas(4),
                       R"("Placement":{"Preferences":[{"Spread":{"SpreadDescriptor":"node.labels.zone"}}]})"));
  for (const Task& task : world.live("web")) {
    if (to_string(task.node) != "n1") world.report(task, TaskState::rejected);
  }
  world.wait(10s);
  EXPECT_EQ(world.spread("web"), (std::map<std::string, int>{{"n1", 4}}));
}

TEST(Views, TellANodeOnlyWhatItNeeds) {
  World world{2};
  const NetworkId net{world.run(CreateNetwork{network_of("net")})};
  const std::string secret = world.run(CreateBlob{BlobKind::secret, {.name = "key", .data = {"data"}}});
  const std::string container =
      R"("Hostname":"h{{.Task.Slot}}","Secrets":[{"SecretName":"key","File":{"Name":"k"},"SecretID":")" + secret +
      "\"}]";
  world.run(CreateService{
      spec_of("web", "", std::string{on_aliased_net} + R"(,"RestartPolicy":{"Condition":"none"})", container), "auth"});
  const Task task = world.running("web").at(0);

  View own = derive_view(world.state, task.node);
  EXPECT_EQ(own.assignments.at(task.id)->registry_auth, "auth");
  EXPECT_EQ(own.blobs.size(), 1);
  EXPECT_EQ(own.topology.networks.size(), 2);
  EXPECT_EQ(own.topology.endpoints.at(task.id)->names,
            (Strings{"web.1." + to_string(task.id), "h1", to_string(task.id).substr(0, 12)}));
  EXPECT_TRUE(own.topology.endpoints.at(task.id)->serving);
  EXPECT_EQ(own.topology.load_balancers.at(task.service)->frontends.at(0),
            (Frontend{net, Ipv4::of(10, 0, 1, 2), {"alias"}}));

  const View other = derive_view(world.state, NodeId{"n2"});
  EXPECT_EQ(other.topology.peers.size(), 2);
  EXPECT_TRUE(other.assignments.empty() && other.blobs.empty() && other.topology.endpoints.empty() &&
              other.topology.load_balancers.empty());

  world.report(task, TaskState::failed);
  own = derive_view(world.state, task.node);
  EXPECT_EQ(own.assignments.at(task.id)->registry_auth, "");
  EXPECT_TRUE(own.blobs.empty() && own.topology.endpoints.empty());
}

TEST(Views, ShowAPublishedServiceEverywhereUntilItIsRemoved) {
  World world{2};
  world.create(spec_of("web", std::string{any_port} + R"(,"Labels":{"shoal.publish.source":"node"})"));
  const Task task = world.running("web").at(0);
  const Topology topology = derive_view(world.state, NodeId{"n2"}).topology;
  EXPECT_TRUE(topology.endpoints.contains(task.id));
  EXPECT_TRUE(topology.load_balancers.at(task.service)->source_nat);
  EXPECT_EQ(topology.load_balancers.at(task.service)->ports.at(0).published, 30000);

  world.silent = {"n1"};
  world.run(RemoveService{"web"});
  const View view = derive_view(world.state, task.node);
  EXPECT_TRUE(view.topology.load_balancers.empty());
  EXPECT_FALSE(view.topology.endpoints.at(task.id)->serving);
  EXPECT_FALSE(view.assignments.at(task.id)->drain);
}

}  // namespace
}  // namespace shoal::plan
