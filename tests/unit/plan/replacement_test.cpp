#include "model/state/lookup.hpp"
#include "plan/doctor/diagnose.hpp"
#include "plan/views/derive_view.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

constexpr std::string_view attached = R"("Networks":[{"Target":"net"}])";
constexpr std::string_view published = R"("EndpointSpec":{"Ports":[{"TargetPort":80,"PublishedPort":80}]})";
constexpr std::string_view on_host =
    R"("Mode":{"Global":{}},"EndpointSpec":{"Ports":[{"TargetPort":80,"PublishedPort":80,"PublishMode":"host"}]})";

struct ReplaceByName : testing::Test, World {
  std::string deploy(const std::string& image, std::string_view service = published, std::string_view task = "",
                     const std::string& container = "") {
    const std::string members = fmt::format(R"("Image":"{}"{}{})", image, container.empty() ? "" : ",", container);
    return run(CreateService{.spec = spec_of("web", service, task, members), .replaces = true});
  }

  std::string make_secret(const std::string& data) {
    return run(CreateBlob{.spec = {.name = "key", .data = {data}}, .replaces = true});
  }

  static std::string with_secret(const std::string& id) {
    return R"("Secrets":[{"SecretName":"key","File":{"Name":"k"},"SecretID":")" + id + "\"}]";
  }

  void edit_secret(const std::string& data) {
    const Blob& blob = **look_up_blob(state, BlobKind::secret, "key");
    run(UpdateBlob{BlobKind::secret, "key", blob.meta.version, {.name = "key", .data = {data}}});
  }

  // The IDs of the services that ports lead to.
  Strings publishers() const {
    Strings ids;
    for (const auto& [id, load_balancer] : derive_view(state, {"n1"}).topology.load_balancers) {
      if (!load_balancer->ports.empty()) ids.push_back(to_string(id));
    }
    return ids;
  }

  std::string secret_of(const Task& task) const {
    const TaskTemplate& task_template = state.task_template_of(task);
    const BlobId id = pinned_id(task_template.pins, task_template.spec.container.secrets.at(0).id);
    return derive_view(state, task.node).blobs.at(id)->spec.data.data;
  }
};

TEST_F(ReplaceByName, NeedsAnOptInAndTheVeryName) {
  deploy("app");
  EXPECT_TRUE(attempt(CreateService{spec_of("web")}).error().message.contains("shoal.replace=true"));
  EXPECT_FALSE(attempt(CreateService{spec_of("web", R"("Labels":{"shoal.replace":"false"})")}));
  EXPECT_FALSE(attempt(CreateService{.spec = spec_of("WEB"), .replaces = true}));
  EXPECT_FALSE(attempt(CreateNetwork{network_of("ingress"), true}));
  EXPECT_TRUE(attempt(CreateService{spec_of("web", R"("Labels":{"shoal.replace":"true"})")}));
}

TEST_F(ReplaceByName, HandsOverOnlyOnceEveryTaskHasBeenSteady) {
  const std::string old = deploy("old");
  const std::string fresh = deploy("new");
  run(RemoveService{old});
  wait(4s);
  report(tasks("web").back(), TaskState::failed);
  restart_manager();
  wait(9s);
  EXPECT_EQ(publishers(), Strings{old}) << "its second task has run for 4 s";
  wait(1s);
  EXPECT_EQ(publishers(), Strings{fresh});
  EXPECT_EQ(images("web"), Strings{"new"});
  EXPECT_EQ(state.all<Service>().size(), 1);
}

TEST_F(ReplaceByName, KeepsTheOneThatServesThroughAChainOfFailures) {
  const std::string serving = deploy("old");
  const std::string broken = deploy("slow");
  run(RemoveService{serving});
  report(running("web").at(0), TaskState::failed);
  wait(2min);
  EXPECT_EQ(images("web"), Strings{"old"}) << "it is still looked after";
  EXPECT_TRUE(std::ranges::count(diagnose(state, context.now), "service web", &Finding::subject));

  const std::string worse = deploy("slow");
  run(RemoveService{broken});
  EXPECT_EQ(state.find(ServiceId{broken}), nullptr);
  EXPECT_EQ(publishers(), Strings{serving});
  run(RemoveService{worse});
  EXPECT_TRUE(state.all<Service>().empty() && state.all<Task>().empty());
}

TEST_F(ReplaceByName, DoesNotBringBackWhatARetryLeftBehind) {
  const std::string first = deploy("old");
  const std::string lost = deploy("new");  // The client never hears of it.
  const std::string tainted = deploy("new");
  deploy("new");
  run(RemoveService{first});
  wait(1min);
  EXPECT_FALSE(look_up_service(state, lost));
  EXPECT_TRUE(attempt(RemoveService{tainted})) << "it did hear of this one";
  EXPECT_EQ(state.all<Service>().size(), 2);
  wait(10min);
  EXPECT_EQ(state.all<Service>().size(), 1);
  run(RemoveService{"web"});

  const std::string same = deploy("app");
  run(RemoveService{deploy("app")});
  EXPECT_EQ(to_string(service("web").id), same) << "it was replaced on purpose";
}

TEST_F(ReplaceByName, CostsOneHostPortTaskIfItFailsAndGivesThatBack) {
  deploy("old", on_host);
  deploy("slow", on_host);
  wait(10min);
  EXPECT_EQ(images("web"), (Strings{"old", "old"}));
  for (int crashes = 0; crashes < 4; ++crashes) {
    for (const Task& task : live("web")) {
      if (task.status.state == TaskState::starting) report(task, TaskState::failed);
    }
    wait(3min);
  }
  EXPECT_EQ(images("web"), (Strings{"old", "old"}));
  run(RemoveService{"web"});
  EXPECT_EQ(images("web"), Strings(3, "old"));
  deploy("new", on_host);
  wait(1min);
  EXPECT_EQ(images("web"), Strings(3, "new"));
}

TEST_F(ReplaceByName, ErasesAPredecessorOnceEvenATaskThatWasScaledAwayHasEnded) {
  const std::string old = deploy("old", replicas(1));
  silent = {to_string(running("web").at(0).node)};
  update("web", [](ServiceSpec& spec) { spec.mode.replicated->replicas = 0; });
  deploy("new", replicas(0));
  run(RemoveService{old});
  silent.clear();
  settle();
  EXPECT_EQ(state.all<Service>().size(), 1);
}

TEST_F(ReplaceByName, LetsAGlobalPredecessorReturnToANode) {
  constexpr std::string_view global = R"("Mode":{"Global":{}})";
  deploy("old", global);
  deploy("slow", global);
  set_state("n2", NodeState::down);
  set_state("n2", NodeState::ready);
  EXPECT_EQ(images("web"), Strings(3, "old"));
}

TEST_F(ReplaceByName, NeverHasTwoWritersOfAVolume) {
  const std::string volume = R"("Mounts":[{"Type":"volume","Source":"rows","Target":"/rows"}])";
  constexpr std::string_view whole_node = R"("Resources":{"Reservations":{"NanoCPUs":2000000000}})";
  deploy("old", "", whole_node, volume);
  const NodeId home = running("web").at(0).node;
  on_change = [this](const Diff& /*diff*/) {
    const auto has_started = [](const Task& task) {
      return task.status.state >= TaskState::starting && occupies_node(task);
    };
    ASSERT_LE(std::ranges::count_if(tasks("web"), has_started), 1);
  };
  deploy("new", "", whole_node, volume);
  ASSERT_EQ(images("web"), Strings{"new"});
  run(RemoveService{"web"});
  ASSERT_EQ(images("web"), Strings{"old"});
  EXPECT_EQ(running("web").at(0).node, home);
}

TEST_F(ReplaceByName, TurnsAnIngressPortIntoAHostPortAndBack) {
  deploy("old");
  deploy("new", on_host);
  EXPECT_EQ(publishers(), Strings{});
  wait(1min);
  deploy("slow");
  EXPECT_EQ(publishers(), Strings{}) << "the host ports are still serving";
}

TEST_F(ReplaceByName, GivesOutNoAddressTwiceOnNetworksThatShareASubnet) {
  run(CreateNetwork{network_of("net")});
  create(spec_of("stays", replicas(0), attached));
  run(CreateNetwork{network_of("net"), true});
  create(spec_of("moved", replicas(0), attached));
  Batch both;
  for (const char* name : {"stays", "moved"}) {
    Service scaled = service(name);
    scaled.spec.mode.replicated->replicas = 3;
    both.put(std::move(scaled));
  }
  apply(both);
  settle();
  std::set<Ipv4> addresses;
  for (const auto& [id, task] : state.all<Task>()) addresses.insert(task->interfaces.at(0).address.address);
  for (const auto& [id, each] : state.all<Service>()) {
    for (const VirtualIp& vip : each->virtual_ips) addresses.insert(vip.address.address);
  }
  EXPECT_EQ(addresses.size(), 8);
}

TEST_F(ReplaceByName, JoinsNoEncryptedNetworkToAPlainOne) {
  const NetworkId plain{run(CreateNetwork{network_of("net")})};
  const NetworkId secret{run(CreateNetwork{network_of("net", R"("Options":{"encrypted":""})"), true})};
  EXPECT_NE(network_group_of(*state.find(plain)), network_group_of(*state.find(secret)));
}

TEST_F(ReplaceByName, KeepsWhatADeletedPredecessorUsesUntilItHasGone) {
  const NetworkId network{run(CreateNetwork{network_of("net")})};
  const BlobId secret{make_secret("first")};
  const std::string old = deploy("old", published, attached, with_secret(to_string(secret)));
  deploy("slow");
  EXPECT_FALSE(attempt(RemoveNetwork{"net"}));
  for (const Command& removal :
       std::vector<Command>{RemoveService{old}, RemoveNetwork{"net"}, RemoveBlob{.reference = "key"}})
    run(removal);
  EXPECT_FALSE(look_up_network(state.all<Network>(), to_string(network)));
  EXPECT_FALSE(attempt(CreateService{spec_of("other", "", "", with_secret(to_string(secret)))}));
  report(running("web").at(0), TaskState::failed);
  restart_manager();
  wait(10s);
  EXPECT_EQ(secret_of(running("web").at(0)), "first");
  EXPECT_EQ(running("web").at(0).interfaces.at(0).network, network);

  set_image("web", "new");
  wait(1min);
  EXPECT_TRUE(state.find(network) == nullptr && state.all<Blob>().empty());
}

TEST_F(ReplaceByName, PinsEditionsAndErasesThemWithTheSecret) {
  deploy("app", "", "", with_secret(make_secret("first")));
  const auto update_and_read = [this] {
    update("web", [](ServiceSpec& /*spec*/) {});
    wait(10s);
    return secret_of(running("web").at(0));
  };
  edit_secret("mistake");
  edit_secret("first");
  EXPECT_EQ(update_and_read(), "first");
  EXPECT_EQ(tasks("web").size(), 1) << "nothing has changed for it";

  for (const char* data : {"second", "third", "fourth"}) {
    edit_secret(data);
    EXPECT_EQ(update_and_read(), data);
  }
  run(UpdateService{
      .reference = "web", .version = service("web").meta.version, .spec = service("web").spec, .rollback = true});
  EXPECT_EQ(secret_of(running("web").at(0)), "third");
  run(RemoveService{"web"});
  run(RemoveBlob{.reference = "key"});
  EXPECT_TRUE(state.all<Blob>().empty());
}

}  // namespace
}  // namespace shoal::plan
