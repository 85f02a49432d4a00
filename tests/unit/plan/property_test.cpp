// Random commands and faults against the real planner. A failure names its seed.
#include <random>

#include "base/codec.hpp"
#include "plan/views/view_tracker.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

constexpr int seeds = 25;
constexpr int steps = 60;

void check_single_holders(const Snapshot& state) {
  std::set<Ipv4> addresses;
  std::set<PortKey> ingress;
  std::set<std::pair<NodeId, PortKey>> bound;
  for (const auto& [id, service] : state.all<Service>()) {
    for (const VirtualIp& vip : service->virtual_ips) EXPECT_TRUE(addresses.insert(vip.address.address).second);
    for (const PortConfig& port : service->ports)
      EXPECT_TRUE(port.mode == PublishMode::host || ingress.insert(key_of(port)).second);
  }
  for (const auto& [id, task] : state.all<Task>()) {
    if (is_terminal(task->status.state)) continue;
    for (const Interface& interface : task->interfaces) EXPECT_TRUE(addresses.insert(interface.address.address).second);
    if (task->status.state < TaskState::starting) continue;
    for (const PortConfig& port : task->host_ports) EXPECT_TRUE(bound.emplace(task->node, key_of(port)).second);
  }
}

void check_states_advance(const Diff& diff) {
  for (const auto& [before, after] : diff.of<Task>()) {
    if (!before || !after) continue;
    EXPECT_LE(before->status.state, after->status.state);
    EXPECT_LE(before->desired, after->desired);
  }
}

std::string describe_changed_tasks(const Snapshot& before, const Snapshot& after) {
  std::string text;
  for (const auto& [id, task] : after.all<Task>()) {
    const Task* known = before.find(id);
    if (known == nullptr || *known != *task)
      text += fmt::format("{}\n  became {}\n", known != nullptr ? encode(*known) : "nothing", encode(*task));
  }
  return text;
}

// A node's view, as the node builds it from the changes that it is sent.
struct Mirror {
  ViewTracker tracker;
  View view;
};

class Trial {
 public:
  explicit Trial(int seed) : random_(static_cast<unsigned>(seed)) {
    make_network();
    for (const auto& [id, node] : world_.state.all<Node>()) {
      Mirror& mirror = mirrors_.emplace(id, Mirror{ViewTracker{id}}).first->second;
      mirror.view = mirror.tracker.start(world_.state);
    }
    world_.on_change = [this](const Diff& diff) {
      check_single_holders(world_.state);
      check_states_advance(diff);
      follow(invalidation_of(world_.state, diff));
    };
  }

  void step() {
    const std::string name = one_of<std::string>({"a", "b", "c"});
    const std::string node = one_of<std::string>({"n1", "n2", "n3"});
    switch (pick(11)) {
      case 0:
      case 1:
      case 2: deploy(name); break;
      case 3: try_to(RemoveService{name}); break;
      case 4: make_network(); break;
      case 5:
        world_.set_state(node, one_of({NodeState::down, NodeState::unknown, NodeState::ready, NodeState::ready}));
        break;
      case 6:
        world_.set_availability(
            node, one_of({Availability::drain, Availability::pause, Availability::active, Availability::active}));
        break;
      case 7: world_.silent = pick(2) == 0 ? std::set{node} : std::set<std::string>{}; break;
      case 8: end_a_task(name); break;
      case 9: check_nothing_was_overlooked(); break;
      default: world_.wait(std::chrono::seconds{pick(12)});
    }
  }

  // Once faults end and every service has a sound spec, each gets what it asks for; once they go, nothing is left.
  void check_convergence() {
    world_.silent = {};
    for (const char* node : {"n1", "n2", "n3"}) {
      world_.set_state(node, NodeState::ready);
      world_.set_availability(node, Availability::active);
    }
    const Table<Service> services = world_.state.all<Service>();
    for (const auto& [id, service] : services) {
      world_.update(service->spec.name, [](ServiceSpec& spec) {
        spec.task = spec_of("", "", "", R"("Image":"sound")").task;
        spec.endpoint.reset();
      });
    }
    world_.wait(5min);
    for (const auto& [id, service] : services) {
      const ServiceMode& mode = service->spec.mode;
      const std::size_t wanted = mode.replicated ? mode.replicated->replicas : mode.replicated_job ? 2 : 3;
      EXPECT_EQ(world_.images(service->spec.name), Strings(wanted, "sound"));
      EXPECT_EQ(world_.live(service->spec.name).size(), wanted);
      EXPECT_NE(world_.update_state(service->spec.name), "updating");
      world_.run(RemoveService{to_string(id)});
    }
    EXPECT_TRUE(world_.state.all<Task>().empty());
    EXPECT_TRUE(world_.state.all<TaskTemplate>().empty());
    EXPECT_FALSE(world_.planner.next_due());
  }

 private:
  std::size_t pick(std::size_t count) { return random_() % count; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[pick(choices.size())];
  }

  // A random command may well be refused, but never for a fault of ours.
  void try_to(const Command& command) { EXPECT_FALSE(failed_with(world_.attempt(command), ErrorKind::internal)); }

  void make_network() {
    try_to(RemoveNetwork{"net"});
    try_to(CreateNetwork{network_of("net", R"("IPAM":{"Config":[{"Subnet":"10.9.0.0/29"}]})")});
  }

  ServiceSpec random_spec(const std::string& name) {
    const char* mode = name == "b" ? R"("Mode":{"Global":{}})"
                                   : R"("Mode":{"ReplicatedJob":{"MaxConcurrent":2,"TotalCompletions":3}})";
    ServiceSpec spec = spec_of(name, name == "a" || pick(3) == 0 ? replicas(static_cast<int>(pick(5))) : mode);
    spec.task.container.image = one_of({"app", "app", "v2", "v3", "bad", "slow"});
    if (pick(4) != 0) spec.task.networks = {{.target = {"net"}}};
    if (pick(3) == 0) spec.task.placement = Placement{{one_of({"node.id!=n1", "node.id==n2"})}};
    if (pick(3) == 0) spec.task.restart_policy = {one_of({RestartCondition::any, RestartCondition::none}), 2s, pick(3)};
    if (pick(2) == 0) {
      const PortConfig port{"", Protocol::tcp, 80, one_of<std::uint16_t>({0, 80, 30000}),
                            one_of({PublishMode::host, PublishMode::ingress})};
      spec.endpoint = EndpointSpec{.ports = {port}};
    }
    if (!is_job(spec.mode)) {
      spec.update = {pick(3),
                     one_of({0s, 3s}),
                     one_of({FailureAction::pause, FailureAction::proceed, FailureAction::rollback}),
                     0s,
                     0,
                     one_of({UpdateOrder::stop_first, UpdateOrder::start_first})};
    }
    return spec;
  }

  void deploy(const std::string& name) {
    const ServiceSpec spec = random_spec(name);
    if (!failed_with(world_.attempt(CreateService{spec}), ErrorKind::conflict)) return;
    try_to(UpdateService{name, world_.service(name).meta.version, spec, pick(6) == 0});
  }

  void end_a_task(const std::string& name) {
    const Tasks tasks = world_.running(name);
    if (!tasks.empty()) world_.report(tasks[pick(tasks.size())], one_of({TaskState::failed, TaskState::complete}));
  }

  // A planner that looks at everything finds no more to do than the one that followed the changes.
  void check_nothing_was_overlooked() {
    const Snapshot before = world_.state;
    world_.restart_manager();
    EXPECT_EQ(world_.state.revision(), before.revision()) << describe_changed_tasks(before, world_.state);
  }

  // Now and then a node is slow, and hears of several changes at once.
  void follow(const ViewInvalidation& invalidation) {
    for (auto& [id, mirror] : mirrors_) {
      if (invalidation.concerns(id)) mirror.tracker.note(invalidation);
      if (pick(4) == 0) continue;
      if (const auto changes = mirror.tracker.catch_up(world_.state)) mirror.view = updated(mirror.view, *changes);
      EXPECT_FALSE(compare(mirror.view, derive_view(world_.state, id))) << to_string(id);
    }
  }

  std::mt19937 random_;
  World world_;
  std::map<NodeId, Mirror> mirrors_;
};

TEST(Planner, KeepsItsInvariantsAndConverges) {
  // `--gtest_shuffle --gtest_repeat=N` tries further seeds.
  const int first = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * seeds : 0;
  for (int seed = first; seed < first + seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Trial trial{seed};
    for (int step = 0; step < steps; ++step) trial.step();
    trial.check_convergence();
  }
}

}  // namespace
}  // namespace shoal::plan
