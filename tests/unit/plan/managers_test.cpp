#include "plan/nodes/leadership.hpp"

#include <gmock/gmock.h>

#include "plan/views/derive_view.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

using ::testing::HasSubstr;

const NodeId n1{"n1"};
const NodeId n2{"n2"};

void make_managers(World& world) {
  for (const char* id : {"n1", "n2"}) world.edit_node(id, [id](Node& node) { node.manager_address = {id, 2377}; });
}

TEST(Managers, OneLeadsAndIsEveryNodesRelay) {
  World world;
  make_managers(world);
  for (const NodeId& leader : {n2, n1}) {
    world.apply(take_lead(world.state, leader, world.context));
    const View view = derive_view(world.state, NodeId{"n3"});
    EXPECT_EQ(view.topology.settings.hub, leader);
    EXPECT_EQ(view.managers.size(), 2);
  }
  EXPECT_FALSE(world.state.find(n2)->leads);
}

TEST(Recovery, ShutsOutTheOtherManagersAndOutranksEarlierRecoveries) {
  World world;
  make_managers(world);
  const Snapshot backup = world.state;
  world.apply(begin_epoch(world.state, n1, world.context));
  EXPECT_TRUE(world.state.find(n2)->fenced);
  EXPECT_EQ(manager_infos_of(world.state.all<Node>()).size(), 1);

  world.context.now += 1s;
  Snapshot again = backup;
  again.apply(begin_epoch(backup, n1, world.context));
  EXPECT_TRUE(is_older(view_version_of(world.state), view_version_of(again)));
}

TEST(Recovery, GivesOutNoAddressUntilEveryLiveNodeHasReportedItsStrays) {
  World world;
  world.run(CreateNetwork{network_of("back", R"("IPAM":{"Config":[{"Subnet":"10.9.0.0/24"}]})")});
  world.apply(begin_epoch(world.state, n1, world.context));
  world.create(spec_of("web", "", R"("Networks":[{"Target":"back"}])"));
  world.edit_node("n2", [](Node& node) { take_strays(node, {Ipv4::of(10, 9, 0, 2), Ipv4::of(10, 9, 0, 3)}); });
  EXPECT_THAT(world.tasks("web").at(0).status.error, HasSubstr("node n3 has not reported"));
  EXPECT_TRUE(world.service("web").virtual_ips.empty());

  world.edit_node("n3", [](Node& node) { node.fenced = true; });
  EXPECT_EQ(to_string(world.service("web").virtual_ips.at(0).address), "10.9.0.4/24");
  EXPECT_EQ(to_string(world.running("web").at(0).interfaces.at(0).address), "10.9.0.5/24");

  world.edit_node("n2", [](Node& node) { take_strays(node, {Ipv4::of(10, 9, 0, 3), Ipv4::of(10, 9, 0, 9)}); });
  EXPECT_EQ(world.state.find(n2)->strays, std::vector{Ipv4::of(10, 9, 0, 3)}) << "it cannot claim more later";
  EXPECT_FALSE(world.state.addresses().is_held(Ipv4::of(10, 9, 0, 2)));
}

TEST(Recovery, StartsNoTaskAtAnAddressThatAStrayMayHold) {
  World world{2};
  world.run(CreateNetwork{network_of("back")});
  world.silent = {"n1", "n2"};
  world.create(spec_of("web", "", R"("Networks":[{"Target":"back"}])"));
  ASSERT_EQ(world.tasks("web").at(0).desired, TaskState::running);
  const Ipv4 address = world.tasks("web").at(0).interfaces.at(0).address.address;

  world.apply(begin_epoch(world.state, n1, world.context));
  world.silent.clear();
  world.settle();
  EXPECT_THAT(world.tasks("web").at(0).status.error, HasSubstr("node n2 has not reported"));
  world.edit_node("n2", [address](Node& node) { take_strays(node, {address}); });
  EXPECT_THAT(world.tasks("web").at(0).status.error, HasSubstr("waiting for node n2 to remove a container"));
  EXPECT_TRUE(world.running("web").empty());

  world.edit_node("n2", [](Node& node) { take_strays(node, {}); });
  EXPECT_EQ(world.running("web").size(), 1);
}

TEST(Recovery, PlacesNoTaskWithAVolumeUntilEveryLiveNodeHasReportedItsVolumes) {
  World world{2};
  world.apply(begin_epoch(world.state, n1, world.context));
  world.create(spec_of("db", "", "", R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data"}])"));
  EXPECT_THAT(world.tasks("db").at(0).status.error, HasSubstr("node n2 has not reported the volumes"));

  world.edit_node("n2", [](Node& node) {
    node.volumes = {{"data", "local"}};
    take_strays(node, {});
  });
  EXPECT_EQ(world.running("db").at(0).node, n2);
}

}  // namespace
}  // namespace shoal::plan
