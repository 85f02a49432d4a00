#include "plan/nodes/relay_manager.hpp"

#include "plan/world.hpp"

namespace shoal::plan {
namespace {

TEST(Hub, IsTheLeaderUnlessThatIsARelayNodeAndThenTheFittestOtherNode) {
  World world{4};
  const auto hub_after = [&world](const char* id, const std::function<void(Node&)>& edit) {
    world.edit_node(id, edit);
    return to_string(choose_hub(world.state));
  };
  const auto has_wireguard = [](Node& node) { node.network_info.wireguard_key = {"key"}; };
  EXPECT_EQ(hub_after("n1", [](Node& node) { node.leads = true; }), "n1");
  EXPECT_EQ(hub_after("n1", [](Node& node) { node.network_info.is_relay_node = true; }), "");
  EXPECT_EQ(hub_after("n3", has_wireguard), "n3");
  EXPECT_EQ(hub_after("n4", has_wireguard), "n3");
  const auto has_no_nat = [](Node& node) {
    node.status.address = "192.0.2.4";
    node.network_info.addresses = {Ipv4::of(192, 0, 2, 4)};
  };
  EXPECT_EQ(hub_after("n4", has_no_nat), "n4");
  EXPECT_EQ(hub_after("n3", [](Node& node) { node.spec.labels["shoal.hub"] = "True"; }), "n3");
  EXPECT_EQ(hub_after("n3", [](Node& node) { node.fenced = true; }), "n4");
}

}  // namespace
}  // namespace shoal::plan
