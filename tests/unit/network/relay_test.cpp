#include <gmock/gmock.h>

#include "network/relay/isolation.hpp"
#include "network/relay/nat_network.hpp"
#include "network/relay/proxy_table.hpp"
#include "network/sample.hpp"

namespace shoal::network {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Cidr subnet{Ipv4::of(198, 18, 0, 0), 24};
constexpr Port http{Protocol::tcp, 80};

TEST(FlowPolicy, LetsATaskIntoItsOwnNetworksAndAnyoneElseOnlyToPublishedPorts) {
  struct Case {
    const char* source_node;
    const char* from;
    const char* to;
    std::uint16_t port;
    const char* expected;
  };
  const Case cases[] = {{"n1", "10.0.2.11", "10.0.2.21", 5432, "db.1"},
                        {"n1", "10.0.1.31", "10.0.2.21", 5432, "10.0.1.31 and 10.0.2.21 share no network"},
                        {"n1", "10.0.2.12", "10.0.2.21", 5432, "no task on node n1 has 10.0.2.12"},
                        {"n1", "10.0.2.11", "10.0.2.99", 80, "no task has 10.0.2.99"},
                        {"n3", "10.0.2.11", "10.0.2.21", 80, "node n3 is down"},
                        {"n1", "", "10.0.1.12", 80, "web.2"},
                        {"n1", "", "10.0.1.12", 22, "10.0.1.12 does not publish 22/tcp"},
                        {"n1", "", "10.0.2.21", 80, "10.0.2.21 does not publish 80/tcp"}};
  const FlowPolicy flow_policy{share(Sample{}.topology)};
  for (const Case& c : cases) {
    FlowHeader flow{.to = ip(c.to), .port = c.port};
    if (const auto from = Ipv4::parse(c.from)) flow.from = *from;
    const auto server = flow_policy.check({c.source_node}, flow);
    EXPECT_EQ(server ? to_string((*server)->id) : server.error().message, c.expected);
  }
}

TEST(NatAddressMap, KeepsAddressesAndReusesThemLate) {
  Sample sample;
  const NatAddressMap first = assign_addresses(sample.topology, {subnet});
  EXPECT_EQ(first.of_task({"proxy.1"}), ip("198.18.0.2"));
  EXPECT_EQ(first.of_task({"web.2"}), std::nullopt);
  EXPECT_TRUE(aliases_of(subnet).contains(first.alias_for(ip("10.0.2.21")).value()));

  sample.topology.endpoints.erase({"proxy.1"});
  sample.add_task("proxy.2", "n1", {{"front", "10.0.1.32/24"}});
  const NatAddressMap second = assign_addresses(sample.topology, first);
  EXPECT_EQ(second.of_task({"web.1"}), first.of_task({"web.1"}));
  EXPECT_EQ(second.of_task({"proxy.2"}), ip("198.18.0.4"));
  EXPECT_EQ(second.aliases, first.aliases);
}

TEST(NatAddressMap, FillsUpWithoutAssigningAnAddressTwice) {
  Sample sample;
  for (int slot = 2; slot < 200; ++slot) sample.add_task(fmt::format("proxy.{}", slot), "n1", {});
  const NatAddressMap address_map = assign_addresses(sample.topology, {subnet});
  std::set<Ipv4> distinct;
  for (const auto& [task, address] : address_map.tasks.assigned) distinct.insert(address);
  EXPECT_TRUE(address_map.is_full());
  EXPECT_EQ(address_map.tasks.assigned.size(), 126);
  EXPECT_EQ(distinct.size(), 126);
}

TEST(ProxyTable, GivesEachClientOnlyAllowedDestinations) {
  Sample sample;
  sample.task("db.1").known_ports = {{.target = 80}};
  const NatAddressMap address_map = assign_addresses(sample.topology, {subnet});
  const ProxyTable table{share(sample.topology), address_map};
  const ListenAddress published{ip("192.0.2.1"), {Protocol::tcp, 8080}};
  const ListenAddress database{address_map.alias_for(ip("10.0.2.21")).value(), http};
  EXPECT_THAT(table.listen_addresses({published.address}), ElementsAre(published, database));

  EXPECT_EQ(table.destinations(published, ip("203.0.113.9")).size(), 2);
  const auto allowed = table.destinations(database, address_map.of_task({"web.1"}).value());
  ASSERT_EQ(allowed.size(), 1);
  EXPECT_EQ(allowed[0].flow, (FlowHeader{Protocol::tcp, ip("10.0.2.11"), ip("10.0.2.21"), 80}));
  EXPECT_THAT(table.destinations(database, address_map.of_task({"proxy.1"}).value()), IsEmpty());
  EXPECT_THAT(table.destinations(database, ip("203.0.113.9")), IsEmpty());
}

TEST(ProxyTable, DoesNotRedirectARetiredAddress) {
  Sample sample;
  const Ipv4 retired = ip("10.0.1.12");
  const NatAddressMap before = assign_addresses(sample.topology, {subnet});
  const ListenAddress listen_address{before.alias_for(retired).value(), http};
  sample.topology.endpoints.erase({"web.2"});
  sample.service("web").frontends.at(0).forwards = {retired};
  const NatAddressMap address_map = assign_addresses(sample.topology, before);
  const ProxyTable table{share(sample.topology), address_map};
  EXPECT_THAT(table.destinations(listen_address, address_map.of_task({"web.1"}).value()), IsEmpty());
  EXPECT_FALSE(table.flow_policy().check({"n1"}, {Protocol::tcp, ip("10.0.1.11"), retired, 80}));
}

TEST(Isolation, LetsATaskReachOnlyTheHostAndThoseThatShareANetworkWithIt) {
  const Sample sample;
  const NatAddressMap address_map = assign_addresses(sample.topology, {subnet});
  Isolation isolation = plan_isolation(sample.topology, address_map);
  const Ipv4 web = address_map.of_task({"web.1"}).value();
  const Ipv4 proxy = address_map.of_task({"proxy.1"}).value();
  const Ipv4 stranger = web + 50;
  isolation.members[{"other"}] = {proxy, stranger};
  EXPECT_EQ(isolation.peers_of(web), (std::set{web, proxy}));
  EXPECT_EQ(isolation.peers_of(proxy), (std::set{web, proxy, stranger}));
  EXPECT_FALSE(Json{endpoint_acls(isolation, web)}.dump().contains(to_string(stranger)));
}

TEST(NatNetwork, HasTheDriverOfTheEnginesSystem) {
  EXPECT_EQ(nat_network_body("windows", subnet)["Driver"].string(), "nat");
  EXPECT_EQ(nat_network_body("linux", subnet)["Driver"].string(), "bridge");
}

}  // namespace
}  // namespace shoal::network
