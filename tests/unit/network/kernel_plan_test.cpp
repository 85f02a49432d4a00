#include <gtest/gtest.h>

#include "network/linux/router/nft_plan.hpp"
#include "network/linux/router/route_plan.hpp"
#include "network/linux/router/stale_flows.hpp"
#include "network/linux/router/topology_delta.hpp"
#include "network/linux/router/wireguard_config.hpp"
#include "network/sample.hpp"

namespace shoal::network {
namespace {

using Elements = std::map<std::string, std::string>;

struct KernelPlan : testing::Test, Sample {
  KernelState kernel_state{.held_ports = {{Protocol::tcp, 8080}}, .has_tunnel = true};

  Ruleset router_of(const Topology& some) const {
    return router_rules(some, kernel_state, plan_policy(some, kernel_state));
  }
  Ruleset router() const { return router_of(topology); }
  Elements in_router(const std::string& set) const { return router().sets.at(set).elements; }
  Elements in_host(const std::string& set) const { return host_rules(topology, kernel_state).sets.at(set).elements; }
};

TEST_F(KernelPlan, BalancesAVipAndAPortOverServingTasks) {
  EXPECT_EQ(in_router("vip_chains"), (Elements{{"10.0.1.2", "goto vip_2"}, {"10.0.2.2", "goto vip_2"}}));
  EXPECT_EQ(in_router("tcp_backends"), (Elements{{"8080 . 0", "10.0.1.11 . 80"}, {"8080 . 1", "10.0.1.12 . 80"}}));
  task("web.1").serving = false;
  EXPECT_EQ(in_router("vip_backends"), (Elements{{"10.0.1.2 . 0", "10.0.1.12"}, {"10.0.2.2 . 0", "10.0.2.12"}}));
  EXPECT_EQ(in_router("published"), (Elements{{"10.0.1.11 . tcp . 80", ""}})) << "other nodes may still send to it";
  task("web.2").serving = false;
  EXPECT_EQ(in_router("idle_vips"), (Elements{{"10.0.1.2", ""}, {"10.0.2.2", ""}}));
  EXPECT_EQ(in_router("tcp_chains"), Elements{});
}

TEST_F(KernelPlan, UsesOnlyLocalBackendsWithoutATunnel) {
  kernel_state.has_tunnel = false;
  EXPECT_EQ(in_router("tcp_backends"), (Elements{{"8080 . 0", "10.0.1.11 . 80"}}));
  EXPECT_EQ(in_host("tunnel_port"), Elements{});
}

TEST_F(KernelPlan, SendsNothingNewToASilentNodeAndTakesNothingFromAFencedOne) {
  const Flow open{.destination = ip("10.0.1.2"), .server = ip("10.0.1.12"), .has_seen_reply = true};
  const Flow half_open{.destination = open.destination, .server = open.server};
  topology.silent = {{"n2"}};
  EXPECT_EQ(in_router("tcp_backends"), (Elements{{"8080 . 0", "10.0.1.11 . 80"}}));
  EXPECT_FALSE(is_stale_in_router(open, backends_of(topology))) << "the silence may pass";
  EXPECT_TRUE(is_stale_in_router(half_open, backends_of(topology)));
  EXPECT_EQ(in_host("peers"), (Elements{{"192.0.2.2", ""}}));
  edit(topology.peers, "n2").fenced = true;
  EXPECT_EQ(in_host("peers"), Elements{});
}

TEST_F(KernelPlan, AnswersProbesUntilNoTaskHasALink) {
  kernel_state.unlinked = {ip("10.0.1.11"), ip("10.0.2.11")};
  EXPECT_EQ(in_router("tcp_backends"), (Elements{{"8080 . 0", "10.0.1.12 . 80"}}));
  EXPECT_EQ(in_router("probe_address"), (Elements{{"169.254.64.1", ""}}));
  kernel_state.unlinked.insert(ip("10.0.1.31"));
  EXPECT_EQ(in_router("probe_address"), Elements{});
}

TEST_F(KernelPlan, RedirectsARetiredAddressButLetsItsConnectionsFinish) {
  const Flow tcp{.destination = ip("10.0.1.12"), .server = ip("10.0.1.12")};
  task("web.2").serving = false;
  service("web").frontends.at(0).forwards = {tcp.destination};
  EXPECT_EQ(in_router("vip_backends").at("10.0.1.12 . 0"), "10.0.1.11");
  EXPECT_FALSE(is_stale_in_router(tcp, backends_of(topology)));
  EXPECT_TRUE(is_stale_in_router({Protocol::udp, {}, tcp.destination, 53, tcp.server}, backends_of(topology)));
  topology.endpoints.erase({"web.2"});
  EXPECT_TRUE(is_stale_in_router(tcp, backends_of(topology)));
}

TEST_F(KernelPlan, DoesNotRedirectClientsOfTheSameService) {
  service("web").frontends.at(0).forwards = {ip("10.0.1.99")};
  add(topology.load_balancers, LoadBalancer{.id = {"proxy"}, .name = "proxy"});
  add(topology.load_balancers, LoadBalancer{.id = {"former"}, .name = "web"});
  add_task("former.1", "n1", {{"front", "10.0.1.41/24"}});
  const auto is_exempt = [&](const char* caller) {
    return in_router("forwarded").contains("10.0.1.99 . " + in_router("service_of").at(caller));
  };
  EXPECT_TRUE(is_exempt("10.0.1.11"));
  EXPECT_TRUE(is_exempt("10.0.1.41"));
  EXPECT_FALSE(is_exempt("10.0.1.31"));
}

TEST_F(KernelPlan, LeadsOnlyMembersToAMemberThatIsStarting) {
  service("db").frontends.at(0).vip = ip("10.0.2.3");
  task("db.1").serving = false;
  task("db.1").is_starting = true;
  EXPECT_EQ(in_router("starting_member"), Elements{});
  task("db.1").names.emplace_back("db");
  EXPECT_EQ(in_router("starting_member"), (Elements{{"10.0.2.3", "10.0.2.21"}}));
  EXPECT_EQ(in_router("named_members"), Elements{});
  task("web.1").names.emplace_back("www");
  EXPECT_EQ(in_router("named_members"), (Elements{{"10.0.1.11", ""}, {"10.0.2.11", ""}}));
}

TEST_F(KernelPlan, GivesAHostPortToOneLocalTask) {
  const PortConfig port{.protocol = Protocol::udp, .target = 53, .published = 5353, .mode = PublishMode::host};
  topology.load_balancers.clear();
  for (const char* name : {"db.1", "proxy.1", "web.1"}) task(name).host_ports = {port};
  task("proxy.1").serving = false;
  EXPECT_EQ(in_router("udp_backends"), (Elements{{"5353 . 0", "10.0.1.11 . 53"}}));
  topology.endpoints.erase({"web.1"});
  EXPECT_EQ(in_router("udp_backends"), (Elements{{"5353 . 0", "10.0.1.31 . 53"}})) << "healthy or not";
}

TEST_F(KernelPlan, TellsNetworksApartThoughTheyShareASubnet) {
  add_network("twin", "10.0.1.0/24");
  add_task("other.1", "n1", {{"twin", "10.0.1.99/24"}});
  const Elements networks = in_router("network_of");
  EXPECT_EQ(networks.at("10.0.1.11"), networks.at("10.0.1.12"));
  EXPECT_NE(networks.at("10.0.1.11"), networks.at("10.0.1.99"));
  EXPECT_TRUE(in_router("members").contains("10.0.1.99 . " + networks.at("10.0.1.99")));
}

TEST_F(KernelPlan, AllowsEgressOnlyForLocalTasksThatHaveIt) {
  task("web.1").has_egress = false;
  EXPECT_EQ(in_router("may_leave"), (Elements{{"10.0.1.31", ""}}));
}

TEST_F(KernelPlan, HidesClientsBehindTheGatewayOnRequest) {
  EXPECT_EQ(in_router("source_nat"), Elements{});
  service("web").source_nat = true;
  EXPECT_EQ(in_router("source_nat"), (Elements{{"10.0.1.11", ""}}));
  EXPECT_EQ(in_router("gateway_of").at("10.0.1.11"), "10.0.1.1");
}

TEST_F(KernelPlan, ListsNoSubnetInsideAnother) {
  add_task("wide.1", "n2", {{"wide", "10.0.2.200/23"}});
  EXPECT_EQ(in_host("overlay_subnets"), (Elements{{"10.0.1.0/24", ""}, {"10.0.2.0/23", ""}}));
}

TEST_F(KernelPlan, KeepsUsersTextOutOfTheScripts) {
  const std::string text = "x\"; flush ruleset";
  add_network(text, "10.0.3.0/24");
  add_task(text, "n1", {{text, "10.0.3.5/24"}});
  service("web").name = text;
  EXPECT_FALSE((replacement_script(router()) + replacement_script(host_rules(topology, kernel_state))).contains(text));
}

TEST_F(KernelPlan, ChangesOnlyWhatDiffers) {
  service("web").frontends.pop_back();
  service("web").ports.clear();
  const Ruleset before = router();
  EXPECT_EQ(change_script(before, before), "");
  task("web.1").serving = false;
  EXPECT_EQ(change_script(before, router()),
            "add chain ip shoal vip_1\n"
            "add rule ip shoal vip_1 meta priority set numgen random mod 1 "
            "dnat ip to ip daddr . meta priority map @vip_backends\n"
            "delete element ip shoal vip_backends { 10.0.1.2 . 0, 10.0.1.2 . 1 }\n"
            "add element ip shoal vip_backends { 10.0.1.2 . 0 : 10.0.1.12 }\n"
            "delete element ip shoal vip_chains { 10.0.1.2 }\n"
            "add element ip shoal vip_chains { 10.0.1.2 : goto vip_1 }\n"
            "flush chain ip shoal vip_2\n"
            "delete chain ip shoal vip_2\n");
}

TEST_F(KernelPlan, RoutesLocalTasksToTheirLinksAndOthersToTheirNodes) {
  const RouterLinks links{.uplink = 2, .tunnel = 3, .tasks = {{ip("10.0.1.11"), 7}, {ip("10.0.1.77"), 8}}};
  const Routing routing = plan_routing(topology, links);
  const auto route_to = [&](const char* address) {
    const auto found = routing.routes.find({main_table, {ip(address)}});
    return found != routing.routes.end() ? std::optional{found->second} : std::nullopt;
  };
  const Routing::NextHop to_peer{3, node_address(2)};
  EXPECT_EQ(route_to("10.0.1.11"), Routing::NextHop{7});
  EXPECT_EQ(route_to("10.0.2.21"), to_peer);
  EXPECT_EQ(route_to("10.0.1.31"), std::nullopt) << "its container has not started";
  EXPECT_EQ(route_to("10.0.1.77"), std::nullopt) << "its task has gone";
  EXPECT_EQ(routing.paths.at({3, routing.neighbours.at({3, node_address(2)})}), ip("192.0.2.2"));
  EXPECT_EQ(routing.routes.at({routing.tables.at({2}), cidr("0.0.0.0/0")}), to_peer);
}

TEST_F(KernelPlan, IgnoresAPeerUntilAPathIsVerified) {
  topology.paths.clear();
  EXPECT_TRUE(plan_routing(topology, {.uplink = 2, .tunnel = 3}).paths.empty());
  EXPECT_EQ(in_host("peers"), Elements{});
  EXPECT_EQ(in_router("tcp_backends"), (Elements{{"8080 . 0", "10.0.1.11 . 80"}}));
}

TEST_F(KernelPlan, RoutesAnEncryptedAddressThroughWireGuardOrNotAtAll) {
  const RouterLinks links{.uplink = 2, .tunnel = 3, .encrypted = 4, .wireguard = 5};
  const Routing::Destination encrypted_one{main_table, {ip("10.0.2.12")}};
  kernel_state.has_wireguard = true;
  task("web.2").interfaces.at(1).encrypted = true;
  EXPECT_FALSE(plan_routing(topology, links).routes.contains(encrypted_one));
  EXPECT_EQ(in_router("secret"), (Elements{{"10.0.2.12", ""}}));
  EXPECT_EQ(in_router("vip_chains"), (Elements{{"10.0.1.2", "goto vip_2"}, {"10.0.2.2", "goto vip_1"}}));
  EXPECT_EQ(in_router("tcp_backends").size(), 1) << "its port is encrypted too";

  topology.paths[{"n2"}].encrypted = EncryptedRoute{.is_via_hub = true, .mtu = 1200};
  const Routing routing = plan_routing(topology, links);
  const Routing::NextHop encrypted{4, node_address(2), 1150};
  EXPECT_EQ(routing.routes.at(encrypted_one), encrypted);
  EXPECT_EQ(routing.routes.at({main_table, {ip("10.0.1.12")}}).link, 3);
  EXPECT_EQ(routing.paths.at({4, mac_of(node_address(2))}), hub_address(2));
  EXPECT_EQ(in_router("sealed_targets"), (Elements{{"10.0.1.12", std::to_string(encrypted_mark(2))}}));
  EXPECT_EQ(routing.routes.at({routing.tables.at({encrypted_mark(2)}), cidr("0.0.0.0/0")}), encrypted);
}

TEST_F(KernelPlan, EncryptsEveryPortIfIngressIsEncrypted) {
  topology.settings.encryption = Encryption::some;
  EXPECT_EQ(in_router("sealed_targets"), Elements{});
  edit(topology.networks, "ingress").spec.options["encrypted"] = "";
  EXPECT_EQ(in_router("sealed_targets").size(), topology.endpoints.size());
  topology.load_balancers.clear();
  EXPECT_EQ(in_router("sealed_targets").size(), topology.endpoints.size()) << "connections outlast their ports";
}

TEST_F(KernelPlan, LetsOnlyTheHubForwardForOtherNodes) {
  edit(topology.peers, "n2").wireguard_key = {std::string(public_key_size, 'k')};
  topology.paths[{"n2"}].wireguard = HostPort{"192.0.2.2", 40000};
  const std::pair<const char*, const char*> cases[] = {{"n3", "AllowedIPs = 240.83.0.2/32\n"},
                                                       {"n2", "AllowedIPs = 240.83.0.2/32, 240.83.64.0/18\n"},
                                                       {"n1", "AllowedIPs = 240.83.0.2/32, 240.83.64.2/32\n"}};
  for (const auto& [hub, allowed] : cases) {
    topology.settings.hub = {hub};
    EXPECT_TRUE(wireguard_config(topology, {}).contains(std::string{"Endpoint = 192.0.2.2:40000\n"} + allowed)) << hub;
  }
}

TEST_F(KernelPlan, LeavesRoomForVxlanInTheMtu) {
  const std::pair<const char*, std::uint32_t> cases[] = {{"1400", 1350}, {"9000", 8950}, {"0", 1450}, {"20", 526}};
  for (const auto& [option, mtu] : cases) {
    Network& network = edit(topology.networks, "back");
    network.spec.options["com.docker.network.driver.mtu"] = option;
    EXPECT_EQ(task_mtu(network), mtu);
    EXPECT_EQ(tunnel_mtu(topology), std::max(mtu, 1450U));
  }
  Network encrypted_one{.spec = {.driver = "overlay", .options = {{"encrypted", ""}}}};
  EXPECT_EQ(task_mtu(encrypted_one), 1370);
  encrypted_one.spec.options["com.docker.network.driver.mtu"] = "1280";
  EXPECT_EQ(task_mtu(encrypted_one), 1166);
}

TEST_F(KernelPlan, LetsTcpFinishWithAStoppingTaskButMovesUdpOn) {
  const Flow tcp{.protocol = Protocol::tcp, .destination = ip("10.0.1.2"), .server = ip("10.0.1.11"), .is_open = true};
  const Flow udp{.protocol = Protocol::udp, .destination = tcp.destination, .server = tcp.server};
  const Flow direct{.protocol = Protocol::tcp, .destination = tcp.server, .server = tcp.server, .is_open = true};
  const Backends before = backends_of(topology);
  EXPECT_FALSE(is_stale_in_router(udp, before));
  EXPECT_FALSE(is_stale_in_router({.protocol = Protocol::udp, .server = resolver_address}, before))
      << "an attached container's query";

  task("web.1").serving = false;
  EXPECT_TRUE(backends_of(topology).may_leave_stale_flows(before));
  EXPECT_TRUE(is_stale_in_router(udp, backends_of(topology)));
  EXPECT_FALSE(is_stale_in_router(tcp, backends_of(topology)));

  topology.endpoints.erase({"web.1"});
  EXPECT_TRUE(is_stale_in_router(tcp, backends_of(topology)));
  EXPECT_FALSE(is_stale_in_router(direct, backends_of(topology)));
  const Flow closed{.destination = tcp.destination, .server = tcp.server, .is_time_wait = true};
  EXPECT_FALSE(is_stale_in_router(closed, backends_of(topology)));
}

TEST(Flows, InTheHostFollowAUdpPortAsItComesAndGoes) {
  const Ipv4 client = ip("192.0.2.200");
  const Ipv4 node = ip("192.0.2.1");
  const Flow to_the_host{Protocol::udp, client, node, 53, node, client};
  Flow to_the_router{Protocol::udp, client, node, 53, router_address, client};
  to_the_router.server_port = 53;
  const Flow masqueraded{Protocol::udp, router_address, client, 53, client, node};
  const UdpEntries published{{53, {UdpEntry{53}}}};
  EXPECT_TRUE(is_stale_in_host(to_the_host, published));
  EXPECT_FALSE(is_stale_in_host(to_the_router, published));
  EXPECT_FALSE(is_stale_in_host(masqueraded, published));
  EXPECT_TRUE(is_stale_in_host(to_the_router, {{53, {}}}));
  EXPECT_FALSE(is_stale_in_host(to_the_router, {}));

  const auto allowing = [](Ipv4 address) { return UdpEntries{{53, {{40000, {.clients = {IpRange::of(address)}}}}}}; };
  EXPECT_TRUE(is_stale_in_host(to_the_router, allowing(client)));
  to_the_router.server_port = 40000;
  EXPECT_FALSE(is_stale_in_host(to_the_router, allowing(client)));
  EXPECT_TRUE(is_stale_in_host(to_the_router, allowing(client + 1)));
}

TEST_F(KernelPlan, ADeltaChangesTheRulesAsAFullRebuildWould) {
  const std::function<void()> changes[] = {
      [&] { add_task("web.3", "n2", {{"front", "10.0.1.13/24"}, {"back", "10.0.2.13/24"}}); },
      [&] { task("web.2").serving = false; },
      [&] { service("web").frontends[0].forwards = {ip("10.0.1.99")}; },
      [&] {
        topology.endpoints.erase({"web.2"});
        add_task("db.2", "n2", {{"back", "10.0.2.12/24"}});
      },
      [&] { service("web").ports.push_back({.protocol = Protocol::udp, .target = 53, .published = 53}); },
      [&] { service("web").source_nat = true; },
      [&] {
        service("db").ports = std::exchange(service("web").ports, {});
        service("db").frontends[0].vip = ip("10.0.2.3");
      },
      [&] { topology.load_balancers.erase({"web"}); }};
  Ruleset patched = router();
  for (const auto& change : changes) {
    const Topology before = topology;
    change();
    const TopologyDelta delta = topology_delta(before, topology).value();
    EXPECT_FALSE(delta.after.endpoints.contains({"proxy.1"}));
    EXPECT_NE(apply_delta(patched, router_of(delta.before), router_of(delta.after)), "");
    EXPECT_TRUE(patched.sets == router().sets);
    for (const auto& [name, chain] : router().chains) EXPECT_EQ(patched.chains.at(name).rules, chain.rules);
  }
}

TEST_F(KernelPlan, HasNoDeltaForAChangeToLocalTasksTheirHostPortsOrPeers) {
  task("proxy.1").host_ports = {{.target = 80, .published = 8080, .mode = PublishMode::host}};
  const std::function<void()> changes[] = {[&] { task("web.1").serving = false; },
                                           [&] { service("web").ports.clear(); }, [&] { topology.silent = {{"n2"}}; },
                                           [&] { topology.paths.clear(); }};
  for (const auto& change : changes) {
    const Topology before = topology;
    change();
    EXPECT_FALSE(topology_delta(before, topology));
  }
}

TEST(Addressing, KnowsTheEnginesBridgesFromTheHostsOwn) {
  for (const char* name : {"docker0", "docker_gwbridge", "br-0123456789ab"})
    EXPECT_TRUE(is_engine_bridge(name)) << name;
  for (const char* name : {"br0", "br-lan", "br-0123456789a\""}) EXPECT_FALSE(is_engine_bridge(name)) << name;
}

}  // namespace
}  // namespace shoal::network
