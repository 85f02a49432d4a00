#include <arpa/inet.h>
#include <gtest/gtest.h>

#include "network/linux/fast_path/flow_entries.hpp"
#include "network/linux/fast_path/plan.hpp"
#include "network/sample.hpp"

namespace shoal::network {
namespace {

struct FastPathMaps : testing::Test, Sample {
  static constexpr LinkIndex tunnel = 3;
  static constexpr LinkIndex web_link = 4;
  RouterLinks links{.uplink = 2,
                    .tunnel = tunnel,
                    .tasks = {{ip("10.0.1.11"), web_link}},
                    .mtus = {{2, 1500}, {tunnel, 1450}, {web_link, 1450}}};
  FastPathHost host;

  FastPathPlan plan() const {
    return plan_fast_path(topology, plan_policy(topology, {.has_tunnel = true}), links, host);
  }
  bpf::member member(std::string_view address) const { return plan().members.at(to_network_order(ip(address))); }
  std::uint32_t backends(Ipv4 address, std::uint16_t port = 0) const {
    return plan().frontends[{to_network_order(address), htons(port)}].backends;
  }
};

TEST_F(FastPathMaps, LeadToEachMemberAsItsRouteDoes) {
  topology.paths[{"n2"}].direct->mtu = 1300;
  EXPECT_EQ(member("10.0.1.11").hop.link, web_link);
  EXPECT_EQ(member("10.0.1.31").hop.kind, bpf::no_link);
  EXPECT_EQ(member("10.0.1.12").hop.link, tunnel);
  EXPECT_EQ(member("10.0.1.12").hop.mtu, 1250);
  EXPECT_EQ(plan().routes.at(default_mark(2)).mtu, 1250);
  EXPECT_EQ(plan().routes.at(outside_mark).kind, bpf::host_link);
  task("web.2").interfaces[0].encrypted = true;
  EXPECT_EQ(member("10.0.1.12").hop.kind, bpf::no_link) << "there is no encrypted path";
}

TEST_F(FastPathMaps, LeaveAWholeFrontendToNftablesIfOneBackendNeedsIt) {
  EXPECT_EQ(backends(ip("10.0.1.2")), 2);
  EXPECT_EQ(backends(router_address, 8080), 2);
  service("web").source_nat = true;
  EXPECT_EQ(backends(ip("10.0.1.2")), 2);
  EXPECT_EQ(backends(router_address, 8080), 0);
  EXPECT_TRUE(plan().published.empty());
  task("web.2").may_forward = true;
  EXPECT_EQ(backends(ip("10.0.1.2")), 0);
}

TEST_F(FastPathMaps, LetTheNicStageTakeNothingFromAFencedNode) {
  EXPECT_EQ(member("10.0.1.12").hop.underlay.nic, 0);
  host.routes[ip("192.0.2.2")] = {7, ip("192.0.2.1")};
  EXPECT_EQ(member("10.0.1.12").hop.underlay.nic, 7);
  EXPECT_EQ(plan().peers.at(to_network_order(ip("192.0.2.2"))), to_network_order(ip("192.0.2.1")));
  edit(topology.peers, "n2").fenced = true;
  EXPECT_TRUE(plan().peers.empty());
}

TEST(FastFlows, StayForDaysWhileOpenEvenInAMapThatIsNearlyFull) {
  const bpf::flow open{.state = {.is_answered = 1}};
  EXPECT_FALSE(has_expired(open, std::chrono::days{5}, true));
  EXPECT_TRUE(has_expired(open, std::chrono::days{6}, false));

  const bpf::flow closed{.state = {.is_answered = 1, .has_client_closed = 1, .has_server_closed = 1}};
  const bpf::flow unanswered{};
  for (const bpf::flow& flow : {closed, unanswered}) {
    EXPECT_FALSE(has_expired(flow, 1min, false));
    EXPECT_TRUE(has_expired(flow, 3min, false));
    EXPECT_TRUE(has_expired(flow, 5s, true));
  }
}

}  // namespace
}  // namespace shoal::network
