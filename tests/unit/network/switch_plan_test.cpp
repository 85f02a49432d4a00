#include "network/linux/router/switch_plan.hpp"

#include <gtest/gtest.h>

#include "network/linux/router/nft_plan.hpp"
#include "network/sample.hpp"

namespace shoal::network {
namespace {

struct Switching : testing::Test, Sample {
  RouterLinks links{.uplink = 2,
                    .tunnel = 3,
                    .tasks = {{ip("10.0.1.11"), 7}, {ip("10.0.2.11"), 8}, {ip("10.0.1.31"), 9}},
                    .names = {{7, "ep7"}, {8, "ep8"}, {9, "ep9"}}};

  Segment segment(const char* network) const { return plan_switching(topology, links).segments.at({network}); }
};

TEST_F(Switching, FloodsOnlyToNodesThatHaveMembers) {
  EXPECT_EQ(segment("front").local.size(), 2);
  EXPECT_EQ(segment("front").tunnels, (std::map<NodeNumber, LinkIndex>{{2, 3}}));
  topology.endpoints.erase({"web.2"});
  EXPECT_TRUE(segment("front").tunnels.empty());
  EXPECT_EQ(segment("back").tunnels.size(), 1);
}

TEST_F(Switching, SendsAnEncryptedNetworksFramesThroughWireGuardOrNotAtAll) {
  task("web.1").interfaces.at(1).encrypted = true;
  EXPECT_TRUE(segment("back").tunnels.empty());
  links.encrypted = 4;
  links.wireguard = 5;
  topology.paths[{"n2"}].encrypted = EncryptedRoute{};
  EXPECT_EQ(segment("back").tunnels.at(2), 4);
  EXPECT_EQ(segment("front").tunnels.at(2), 3);
  topology.settings.encryption = Encryption::all;
  EXPECT_EQ(segment("front").tunnels.at(2), 4);
}

TEST_F(Switching, ListsSingleAddressesOnlyOnNetworksThatHaveAForwarder) {
  task("db.1").may_forward = true;
  EXPECT_EQ(segment("back").forwarders, std::set{ip("10.0.2.21")});
  EXPECT_EQ(segment("back").allocated, (std::set{ip("10.0.2.2"), ip("10.0.2.11"), ip("10.0.2.12"), ip("10.0.2.21")}));
  EXPECT_EQ(segment("back").remote.size(), 2);
  EXPECT_TRUE(segment("front").allocated.empty());
  EXPECT_TRUE(segment("front").remote.empty());
}

TEST_F(Switching, WatchesTheRoutesOnlyOfPublishedTasksThatHaveAForwarder) {
  EXPECT_FALSE(segment("front").local.at(ip("10.0.1.11")).may_misroute_replies);
  task("proxy.1").may_forward = true;
  EXPECT_TRUE(segment("front").local.at(ip("10.0.1.11")).may_misroute_replies);
  EXPECT_FALSE(segment("front").local.at(ip("10.0.1.31")).may_misroute_replies);
}

TEST_F(Switching, DeletesTheChainOfALinkWhetherOrNotTheKernelHasDoneSo) {
  const Ruleset before = switch_rules(plan_switching(topology, links));
  links.tasks.erase(ip("10.0.1.31"));
  const std::string script = change_script(before, switch_rules(plan_switching(topology, links)));
  EXPECT_TRUE(
      script.ends_with("add chain netdev shoal link_9\nflush chain netdev shoal link_9\n"
                       "delete chain netdev shoal link_9\n"))
      << script;
}

}  // namespace
}  // namespace shoal::network
