#include "app/selftest/checks.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/id.hpp"
#include "io/net/socket.hpp"
#include "io/os/file.hpp"
#include "network/host.hpp"
#include "network/relay/nat_address_map.hpp"
#include "network/relay/nat_network.hpp"

namespace shoal::app {
namespace {

constexpr std::uint16_t first_test_port = 38080;
constexpr std::uint16_t second_test_port = 38081;
constexpr int redeploy_rounds = 5;

std::string nat_network_path() { return fmt::format("/networks/{}", network::nat_network_name); }

Json as_dnsrr(Json spec, int replicas) {
  spec.edit("EndpointSpec").set("Mode", "dnsrr");
  spec.edit("Mode").edit("Replicated").set("Replicas", replicas);
  return spec;
}

std::string url_of(const TestSubject& subject, std::string_view host) {
  return fmt::format("http://{}:{}/", host, subject.swarm.port());
}

Async<Result<>> until_reaches(const TestSubject& subject, const std::string& container, std::string url) {
  return eventually(std::bind_front(&TestSwarm::check_reaches, &subject.swarm, container, std::move(url)));
}

Async<Result<>> until_answers(std::uint16_t port) { return eventually(std::bind_front(check_port_answers, port)); }

Async<Result<>> remove_everything(const TestSubject& subject) {
  auto removed = co_await subject.swarm.remove_objects();
  auto waiting = eventually(std::bind_front(&TestSwarm::check_has_no_containers, &subject.swarm), 5min);
  if (removed) removed = co_await waiting;
  co_return removed;
}

// Conditions for `eventually`

Async<Result<>> has_nat_network(const TestSubject* subject) {
  const auto found = co_await subject->swarm.get(nat_network_path());
  if (found && (*found)["Driver"].string() == "nat") co_return {};
  const auto info = co_await subject->swarm.get("/info");
  co_return fail(ErrorKind::unavailable, "the engine lacks it: {}", info.value_or(Json{})["Warnings"].dump());
}

Async<Result<>> has_firewall_rule(bool is_expected) {
  if (network::has_firewall_opening() == is_expected) co_return {};
  co_return fail(ErrorKind::unavailable, "the firewall {} the rule Shoal", is_expected ? "lacks" : "still has");
}

// The name server's does not count.
Async<Result<>> has_aliases(Cidr subnet, bool is_expected) {
  const auto is_alias = [subnet](const network::HostAddress& held) {
    const Ipv4 address = held.address.address;
    return network::aliases_of(subnet).contains(address) && address != network::name_server_of(subnet);
  };
  if (std::ranges::any_of(network::host_addresses(), is_alias) == is_expected) co_return {};
  co_return fail(ErrorKind::unavailable, "the host has {}", is_expected ? "no alias" : "an alias of a removed service");
}

Async<Result<>> has_no_task_files(std::string data_dir) {
  if (io::list_dir(data_dir + "/task-files").value_or(std::vector<std::string>{}).empty()) co_return {};
  co_return fail(ErrorKind::unavailable, "the secret is still on the disk after its task has gone");
}

Async<Result<>> warns_of_port(const TestSubject* subject, std::uint16_t port) {
  const auto info = co_await subject->swarm.get("/info");
  if (info && (*info)["Warnings"].dump().contains(std::to_string(port))) co_return {};
  co_return fail(ErrorKind::unavailable, "the node does not say that port {} is in use", port);
}

// The checks

Async<Result<>> makes_a_swarm(const TestSubject& subject) {
  const Json request = Json::Object{{"ListenAddr", "127.0.0.1:2377"}, {"AdvertiseAddr", "127.0.0.1"}};
  const auto made = co_await subject.swarm.post("/swarm/init", request);
  if (!made) co_return propagate(made);
  auto waiting = eventually(std::bind_front(has_nat_network, &subject));
  auto found = co_await waiting;
  co_return found;
}

Async<Result<>> is_for_administrators(const TestSubject& subject) {
  const auto checked = check_is_for_administrators(subject.daemon.socket);
  co_return checked ? check_is_for_administrators(subject.daemon.data_dir) : checked;
}

Async<Result<>> opens_the_firewall(const TestSubject& /*subject*/) {
  return eventually(std::bind_front(has_firewall_rule, true));
}

Async<Result<>> publishes_with_isolation(const TestSubject& subject, std::string isolation) {
  Json spec = subject.swarm.service_spec("web", "front", {first_test_port});
  spec.edit("TaskTemplate").edit("ContainerSpec").set("Isolation", isolation);
  const auto containers = co_await subject.swarm.run(std::move(spec));
  if (!containers && isolation == "hyperv")
    co_return fail(ErrorKind::unsupported, "this host may lack Hyper-V: {}", containers.error().message);
  if (!containers) co_return propagate(containers);
  auto answered = co_await until_answers(first_test_port);
  co_return answered;
}

Async<Result<>> publishes_a_port(const TestSubject& subject) { return publishes_with_isolation(subject, "default"); }

Async<Result<>> runs_under_hyper_v(const TestSubject& subject) { return publishes_with_isolation(subject, "hyperv"); }

Async<Result<>> resolves_names(const TestSubject& subject) {
  auto containers = co_await subject.swarm.run(subject.swarm.service_spec("web", "front"));
  if (containers) containers = co_await subject.swarm.run(subject.swarm.service_spec("client", "front"));
  if (!containers) co_return propagate(containers);
  auto reached = co_await until_reaches(subject, containers->front(), url_of(subject, "tasks.web"));
  if (reached) reached = co_await until_reaches(subject, containers->front(), url_of(subject, "web"));
  co_return reached;
}

Async<Result<>> adds_and_removes_aliases(const TestSubject& subject) {
  const auto containers = co_await subject.swarm.run(subject.swarm.service_spec("web", "front"));
  if (!containers) co_return propagate(containers);
  auto added = eventually(std::bind_front(has_aliases, subject.subnet, true));
  auto removed = eventually(std::bind_front(has_aliases, subject.subnet, false));
  auto done = co_await added;
  if (done) done = co_await remove_everything(subject);
  if (done) done = co_await removed;
  co_return done;
}

Async<Result<>> isolates_networks(const TestSubject& subject) {
  const auto peers = co_await subject.swarm.run(as_dnsrr(subject.swarm.service_spec("web", "front"), 2));
  if (!peers) co_return propagate(peers);
  const auto strangers = co_await subject.swarm.run(subject.swarm.service_spec("stranger", "back"));
  if (!strangers) co_return propagate(strangers);
  const auto server = co_await subject.swarm.get(fmt::format("/containers/{}/json", peers->front()));
  if (!server) co_return propagate(server);
  const std::string url =
      url_of(subject, (*server)["NetworkSettings"]["Networks"][network::nat_network_name]["IPAddress"].string());
  const auto by_peer = co_await until_reaches(subject, peers->back(), url);
  if (!by_peer) co_return propagate(by_peer, "a task of the same network");
  const auto by_stranger = co_await subject.swarm.check_reaches(strangers->front(), url);
  if (by_stranger) co_return fail(ErrorKind::conflict, "a task of another network reaches {}", url);
  co_return failed_with(by_stranger, ErrorKind::unavailable) ? Result<>{} : by_stranger;
}

Async<Result<>> provides_a_secret(const TestSubject& subject) {
  const Json content = Json::Object{{"Name", "key"}, {"Data", to_base64(random_id())}};
  const auto secret = co_await subject.swarm.post("/secrets/create", content);
  if (!secret) co_return propagate(secret);
  Json spec = subject.swarm.service_spec("web", "front");
  const Json file = Json::Object{{"Name", "key"}, {"UID", "0"}, {"GID", "0"}, {"Mode", 0444}};
  spec.edit("TaskTemplate")
      .edit("ContainerSpec")
      .edit("Secrets")
      .push_back(Json::Object{{"SecretID", (*secret)["ID"]}, {"SecretName", "key"}, {"File", file}});
  const auto containers = co_await subject.swarm.run(std::move(spec));
  if (!containers) co_return propagate(containers);
  const std::string url = "file:///C:/ProgramData/Docker/secrets/key";
  auto removed = eventually(std::bind_front(has_no_task_files, subject.daemon.data_dir));
  auto done = co_await subject.swarm.check_reaches(containers->front(), url);
  if (done) done = co_await remove_everything(subject);
  if (done) done = co_await removed;
  co_return done;
}

Async<Result<>> mounts_the_pipe(const TestSubject& subject) {
  constexpr std::string_view pipe = R"(\\.\pipe\docker_engine)";
  Json spec = subject.swarm.service_spec("web", "front");
  spec.edit("TaskTemplate")
      .edit("ContainerSpec")
      .edit("Mounts")
      .push_back(Json::Object{{"Type", "npipe"}, {"Source", pipe}, {"Target", pipe}});
  const auto containers = co_await subject.swarm.run(std::move(spec));
  co_return containers ? Result<>{} : propagate(containers);
}

Async<Result<>> leaves_a_held_port(const TestSubject& subject) {
  auto holder = io::listen_tcp({"0.0.0.0", second_test_port});
  if (!holder) co_return propagate(holder);
  const Json spec = subject.swarm.service_spec("web", "front", {second_test_port});
  const auto containers = co_await subject.swarm.run(spec);
  if (!containers) co_return propagate(containers);
  auto warning = eventually(std::bind_front(warns_of_port, &subject, second_test_port));
  auto done = co_await warning;
  holder->reset();
  if (done) done = co_await until_answers(second_test_port);
  co_return done;
}

// On Swarm, the load balancer of the first port is left behind, and the next deploy cannot have that port.
Async<Result<>> redeploys_two_ports(const TestSubject& subject) {
  const Json spec = subject.swarm.service_spec("web", "front", {first_test_port, second_test_port});
  const auto before = count_hns_load_balancers();
  if (!before) co_return propagate(before);
  for (int round = 1; round <= redeploy_rounds; ++round) {
    const auto containers = co_await subject.swarm.run(spec);
    Result<> done = containers ? Result<>{} : propagate(containers);
    if (done) done = co_await until_answers(first_test_port);
    if (done) done = co_await until_answers(second_test_port);
    if (done) done = co_await subject.swarm.remove_objects();
    if (!done) co_return propagate(done, fmt::format("deploy {}", round));
  }
  const auto after = count_hns_load_balancers();
  if (!after) co_return propagate(after);
  co_return *after <= *before ? Result<>{} : fail(ErrorKind::conflict, "HNS has {} new policy lists", *after - *before);
}

// On Swarm, exited containers stay, and the next deploy finds the network's subnet still taken.
Async<Result<>> removes_four_replicas(const TestSubject& subject) {
  Json network = Json::Object{{"Name", "front"}, {"Driver", "overlay"}};
  network.edit("IPAM").edit("Config").push_back(Json::Object{{"Subnet", "10.254.77.0/28"}});
  const Json spec = as_dnsrr(subject.swarm.service_spec("web", "front"), 4);
  for (int round = 1; round <= redeploy_rounds; ++round) {
    const auto created = co_await subject.swarm.post("/networks/create", network);
    if (!created) co_return propagate(created, fmt::format("deploy {}", round));
    const auto containers = co_await subject.swarm.run(spec);
    if (!containers) co_return propagate(containers, fmt::format("deploy {}", round));
    const auto removed = co_await remove_everything(subject);
    if (!removed) co_return propagate(removed, fmt::format("removal {}", round));
  }
  co_return {};
}

Async<Result<>> has_left_nothing(const TestSubject* subject) {
  auto done = co_await subject->swarm.check_has_no_containers();
  if (!done) co_return done;
  const auto found = co_await subject->swarm.get(nat_network_path());
  if (!failed_with(found, ErrorKind::not_found))
    co_return fail(ErrorKind::unavailable, "the engine still has the network {}", network::nat_network_name);
  done = co_await has_aliases(subject->subnet, false);
  if (done) done = co_await has_firewall_rule(false);
  co_return done;
}

Async<Result<>> leaves_the_swarm(const TestSubject& subject) {
  const Json none;
  // This fails if no swarm was made, and only what is left matters.
  co_await subject.swarm.post("/swarm/leave?force=true", none);
  auto waiting = eventually(std::bind_front(has_left_nothing, &subject), 5min);
  auto left = co_await waiting;
  co_return left;
}

constexpr Check all_checks[] = {
    {"A swarm of one is made, with its nat network", makes_a_swarm, "", Need::essential},
    {"The pipe and the data directory are only for administrators", is_for_administrators, "access lists"},
    {"The firewall has Shoal's rule", opens_the_firewall, "firewall"},
    {"A task starts, and its published port answers", publishes_a_port, "", Need::essential},
    {"The same under Hyper-V isolation", runs_under_hyper_v, "Hyper-V", Need::optional},
    {"A task reaches another by its names", resolves_names},
    {"Aliases come and go with their service", adds_and_removes_aliases, "way to add an address"},
    {"Tasks of different networks cannot reach each other", isolates_networks},
    {"A task reads its secret, which then leaves the disk", provides_a_secret},
    {"A task starts with Shoal's pipe in place of the engine's", mounts_the_pipe},
    {"A port that another program holds is left to it", leaves_a_held_port},
    {"Two published ports answer after each of five redeploys", redeploys_two_ports},
    {"Four dnsrr replicas are removed completely, five times", removes_four_replicas},
    {"Leaving removes the containers, the network, the aliases and the rule", leaves_the_swarm},
};

}  // namespace

std::span<const Check> selftest_checks() { return all_checks; }

}  // namespace shoal::app
