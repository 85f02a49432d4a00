#include "plan/commands/bootstrap.hpp"
#include "plan/nodes/node_reports.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

using enum ErrorKind;

constexpr std::string_view port_80 = R"("EndpointSpec":{"Ports":[{"TargetPort":80,"PublishedPort":80}]})";

void expect_refusal(World& world, const Command& command, ErrorKind kind, std::string_view text) {
  const auto result = world.attempt(command);
  ASSERT_FALSE(result) << text;
  EXPECT_EQ(result.error().kind, kind) << text;
  EXPECT_TRUE(result.error().message.contains(text)) << result.error().message << "\nlacks: " << text;
}

TEST(Commands, RefuseBadServices) {
  struct Case {
    const char* name;
    const char* service;
    const char* task;
    const char* container;
    ErrorKind kind;
    const char* text;
  };
  const Case cases[] = {
      {"WEB", "", "", "", conflict, "rpc error: code = AlreadyExists desc = name conflicts with an existing object"},
      {"a.b", "", "", "", invalid, "rpc error: code = InvalidArgument desc = name must be valid as a DNS name"},
      {"a", "", "", R"("Image":"")", invalid, "image reference must be provided"},
      {"a", "", "", R"("Image":"Nginx")", invalid, "is not a valid repository/tag"},
      {"a", "", "", R"("Env":["A={{.Nope}}"])", invalid, "can't evaluate field Nope"},
      {"a", "", "", R"("Mounts":[{"Target":"/a"},{"Target":"/a"}])", invalid, "duplicate mount point"},
      {"a", "", "", R"("Mounts":[{"Type":"cluster"}])", unsupported, "CSI"},
      {"a", "", "", R"("Secrets":[{"SecretID":"x","SecretName":"s","File":{"Name":"s"}}])", invalid,
       "secret not found: s"},
      {"a", "", "", R"("Labels":{"shoal.publish.source":"node"})", invalid, "put it on the service"},
      {"a", "", R"("Runtime":"plugin")", "", unsupported, "runtime \"plugin\""},
      {"a", "", R"("Resources":{"Limits":{"MemoryBytes":1}})", "", invalid, "Must be at least 4MiB"},
      {"a", "", R"("Resources":{"Reservations":{"NanoCPUs":-5}})", "", invalid, "invalid cpu value"},
      {"a", "", R"("RestartPolicy":{"Delay":-1})", "", invalid, "restart-delay cannot be negative"},
      {"a", "", R"("Placement":{"Constraints":["node.role"]})", "", invalid, "expected one operator"},
      {"a", "", R"("Networks":[{"Target":"nope"}])", "", not_found, "network nope not found"},
      {"a", "", R"("Networks":[{"Target":"ingress"}])", "", invalid, "explicitly attached to the ingress"},
      {"a", R"("Labels":{"shoal.publish.sorce":"node"})", "", "", invalid, "label shoal.publish.source"},
      {"a", R"("Labels":{"shoal.publish.source":"x"})", "", "", invalid, "use client or node"},
      {"a", R"("Mode":{"Replicated":{"Replicas":18446744073709551615}})", "", "", invalid, "at most 100000 replicas"},
      {"a", R"("Mode":{"Global":{},"GlobalJob":{}})", "", "", invalid, "only one service mode"},
      {"a", R"("Mode":{"GlobalJob":{}},"UpdateConfig":{})", "", "", invalid, "Jobs may not have an update config"},
      {"a", R"("EndpointSpec":{"Mode":"dnsrr","Ports":[{"TargetPort":1}]})", "", "", invalid, "dnsrr"},
      {"a", R"("EndpointSpec":{"Ports":[{"TargetPort":1,"Protocol":"sctp"}]})", "", "", unsupported, "SCTP"},
      {"a", R"("EndpointSpec":{"Ports":[{"TargetPort":1,"PublishedPort":80,"PublishMode":"host"}]})", "", "", invalid,
       "port '80' is already in use by service 'web'"},
  };
  World world;
  world.create(spec_of("web", port_80));
  for (const Case& c : cases)
    expect_refusal(world, CreateService{spec_of(c.name, c.service, c.task, c.container)}, c.kind, c.text);
}

TEST(Commands, RefuseBadNetworks) {
  struct Case {
    const char* name;
    const char* members;
    ErrorKind kind;
    const char* text;
  };
  const Case cases[] = {
      {"ingress", "", conflict, "network with name ingress already exists"},
      {"host", "", forbidden, "pre-defined"},
      {"a", R"("Ingress":true)", conflict, "is already present"},
      {"a", R"("Ingress":true,"Attachable":true)", invalid, "cannot be attachable"},
      {"a", R"("EnableIPv6":true)", unsupported, "IPv6"},
      {"a", R"("IPAM":{"Driver":"x"})", unsupported, "IPAM driver"},
      {"a", R"("Labels":{"shoal.x":""})", invalid, "unknown label shoal.x"},
      {"a", R"("IPAM":{"Config":[{"Subnet":"0.0.0.0/0"}]})", invalid, "prefix length"},
      {"a", R"("IPAM":{"Config":[{"Subnet":"255.255.255.0/24"}]})", invalid, "reserved"},
      {"a", R"("IPAM":{"Config":[{"Subnet":"10.9.0.0/24","Gateway":"10.8.0.1"}]})", invalid,
       "does not contain gateway"},
      {"a", R"("IPAM":{"Config":[{"Subnet":"10.9.0.0/24","IPRange":"10.9.0.0/16"}]})", invalid,
       "does not contain range"},
      {"a", R"("IPAM":{"Config":[{"Subnet":"10.0.0.0/16"}]})", forbidden, "Pool overlaps"},
      {"a", R"("IPAM":{"Config":[{"Subnet":"10.0.0.64/28"}]})", forbidden, "Pool overlaps"},
  };
  World world;
  for (const Case& c : cases) expect_refusal(world, CreateNetwork{network_of(c.name, c.members)}, c.kind, c.text);
}

TEST(Commands, NormaliseAService) {
  World world;
  const std::string network = world.run(CreateNetwork{network_of("net")});
  const std::string id = world.run(CreateService{spec_of("", R"("Networks":[{"Target":"net"}])")});
  const Service& service = world.service(id);
  EXPECT_FALSE(service.spec.name.empty());
  EXPECT_EQ(service.spec.mode.replicated, Replicated{1});
  EXPECT_EQ(to_string(service.spec.networks.at(0).target), network);
  EXPECT_FALSE(service.previous_spec);

  world.create(spec_of("job", R"("Mode":{"ReplicatedJob":{"MaxConcurrent":3}})"));
  EXPECT_EQ(world.service("job").spec.mode.replicated_job, (ReplicatedJob{3, 3}));
}

TEST(Commands, OnlyAnEditMakesAVersionStale) {
  World world;
  world.create(spec_of("web"));
  const UpdateService stale{"web", world.service("web").meta.version, spec_of("web")};
  world.set_image("web", "v2");
  const Revision version = world.service("web").meta.version;
  world.wait(1min);
  EXPECT_EQ(world.update_state("web"), "completed");
  EXPECT_EQ(world.service("web").meta.version, version);
  EXPECT_EQ(world.attempt(stale).error(), (Error{internal, "rpc error: code = Unknown desc = update out of sequence"}));
  expect_refusal(world, UpdateService{"web", version, spec_of("other")}, unsupported, "renaming");
  expect_refusal(world, UpdateService{"web", version, spec_of("web", R"("Mode":{"Global":{}})")}, unsupported,
                 "mode change");

  const Node node = *world.state.find(NodeId{"n2"});
  world.set_state("n2", NodeState::down);
  EXPECT_TRUE(world.attempt(UpdateNode{"n2", node.meta.version, node.spec}));
}

TEST(Commands, KeepCredentialsWithTheirSpec) {
  World world;
  world.run(CreateService{spec_of("web"), "first"});
  world.set_image("web", "v2");
  EXPECT_EQ(world.service("web").registry_auth, "first");
  world.run(UpdateService{"web", world.service("web").meta.version, spec_of("web"), false, "second"});
  world.run(UpdateService{"web", world.service("web").meta.version, spec_of("web"), true});
  EXPECT_EQ(world.service("web").registry_auth, "first");
  EXPECT_EQ(world.service("web").previous_registry_auth, "second");
}

TEST(Commands, GuardSecretsAndConfigs) {
  World world;
  const BlobSpec spec{.name = "key", .data = {"data"}};
  const std::string id = world.run(CreateBlob{BlobKind::secret, spec});
  EXPECT_TRUE(world.attempt(CreateBlob{BlobKind::config, spec}));
  expect_refusal(world, CreateBlob{BlobKind::secret, spec}, conflict, "secret key already exists");
  expect_refusal(world, CreateBlob{BlobKind::secret, {.name = "empty"}}, invalid, "larger than 0");
  expect_refusal(world, CreateBlob{BlobKind::secret, {.name = "a", .driver = Driver{"vault"}}}, unsupported, "drivers");
  expect_refusal(world, RemoveBlob{BlobKind::config, id}, not_found, "not found");

  const Revision version = world.state.find(BlobId{id})->meta.version;
  expect_refusal(world, UpdateBlob{BlobKind::secret, id, version, {.name = "other"}}, invalid,
                 "only updates to Labels");
  world.run(UpdateBlob{BlobKind::secret, id, version, {.name = "key", .labels = {{"a", "b"}}}});
  EXPECT_EQ(world.state.find(BlobId{id})->spec, (BlobSpec{"key", {{"a", "b"}}, {"data"}}));

  world.create(
      spec_of("web", "", "", R"("Secrets":[{"SecretName":"key","File":{"Name":"k"},"SecretID":")" + id + "\"}]"));
  expect_refusal(world, RemoveBlob{BlobKind::secret, "key"}, invalid,
                 "secret 'key' is in use by the following service: web");
  world.silent = {"n1", "n2", "n3"};
  world.run(RemoveService{"web"});
  EXPECT_TRUE(world.attempt(RemoveBlob{BlobKind::secret, "key"}));
}

TEST(Commands, GuardNetworksInUse) {
  World world;
  world.run(CreateNetwork{network_of("net")});
  world.create(spec_of("web", replicas(2) + R"(,"UpdateConfig":{"Parallelism":1,"Delay":1000000000})",
                       R"("Networks":[{"Target":"net"}])"));
  expect_refusal(world, RemoveNetwork{"net"}, invalid, "is in use by service");
  world.update("web", [](ServiceSpec& spec) { spec.task.networks.clear(); });
  expect_refusal(world, RemoveNetwork{"net"}, invalid, "is in use by task");
  world.wait(2s);
  EXPECT_TRUE(world.attempt(RemoveNetwork{"net"}));
  expect_refusal(world, UpdateService{"web", world.service("web").meta.version, spec_of("web"), true}, not_found,
                 "network");
  expect_refusal(world, RemoveNetwork{"host"}, invalid, "predefined");
}

TEST(Commands, ReplaceIngress) {
  World world;
  world.create(spec_of("web", port_80));
  expect_refusal(world, RemoveNetwork{"ingress"}, invalid, "depends on it");
  world.run(RemoveService{"web"});
  world.run(RemoveNetwork{"ingress"});
  expect_refusal(world, CreateService{spec_of("web", port_80)}, invalid, "no ingress network is present");
  world.run(CreateNetwork{network_of("edge", R"("Ingress":true,"IPAM":{"Config":[{"Subnet":"10.9.0.0/16"}]})")});
  world.create(spec_of("web", port_80));
  EXPECT_EQ(to_string(world.running("web").at(0).interfaces.at(0).address), "10.9.0.3/16");
}

TEST(Commands, GuardNodes) {
  World world;
  const auto version = [&](const char* id) { return world.state.find(NodeId{id})->meta.version; };
  expect_refusal(world, UpdateNode{"n1", version("n1"), {}}, invalid, "demote the last manager");
  world.edit_node("n1", [](Node& node) { node.is_enrolled = true; });
  world.run(UpdateNode{"n3", version("n3"), {.role = NodeRole::manager}});
  expect_refusal(world, UpdateNode{"n1", version("n1"), {}}, invalid,
                 "demote the last manager");  // n3 has no vote yet.
  world.run(UpdateNode{"n3", version("n3"), {}});
  expect_refusal(world, RemoveNode{"n3", true}, invalid, "is a cluster manager");  // Until it has left etcd.
  expect_refusal(world, RemoveNode{"n1", true}, invalid, "is a cluster manager");
  expect_refusal(world, RemoveNode{"n2"}, invalid, "is not down");
  world.run(RemoveNode{"n2", true});
  world.add_node();
  EXPECT_EQ(world.state.find(NodeId{"n4"})->number, 2);
}

TEST(Commands, EditTheCluster) {
  World world;
  const Cluster before = world.state.cluster();
  const Revision version = before.meta.version;
  expect_refusal(world, UpdateCluster{version, {.name = "x"}}, invalid, "must be named");
  expect_refusal(world, UpdateCluster{version, {.ca = {.external_cas = {Flag{}}}}}, unsupported, "external CAs");
  world.run(UpdateCluster{version, {}, true});
  EXPECT_EQ(world.state.cluster().spec, before.spec);
  EXPECT_NE(world.state.cluster().tokens.worker, before.tokens.worker);
  EXPECT_EQ(world.state.cluster().tokens.manager, before.tokens.manager);

  EXPECT_FALSE(bootstrap_cluster({.subnet_size = 99}, world.context));
  EXPECT_FALSE(bootstrap_cluster({.address_pools = {Cidr{Ipv4::of(10, 0, 0, 0), 25}}}, world.context));
}

TEST(Reports, BelieveANodeOnlyAboutItsOwnTasksMovingForward) {
  World world;
  world.create(spec_of("web"));
  const Task task = world.running("web").at(0);
  const auto believed = [&](const NodeId& node, TaskState state) {
    return !record_statuses(world.state, node, {{task.id, {.state = state}}}, world.context).empty();
  };
  EXPECT_TRUE(believed(task.node, TaskState::failed));
  EXPECT_FALSE(believed(NodeId{"n3"}, TaskState::failed));
  EXPECT_FALSE(believed(task.node, TaskState::starting));
  EXPECT_FALSE(believed(task.node, TaskState::running));
  EXPECT_FALSE(believed(task.node, TaskState::orphaned));
}

}  // namespace
}  // namespace shoal::plan
