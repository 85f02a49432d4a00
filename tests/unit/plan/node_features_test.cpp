// Scheduling in a cluster whose nodes run different releases. A node of `World` announces none, like one of 0.1.0.
#include <gmock/gmock.h>

#include "plan/scheduler/filters.hpp"
#include "plan/world.hpp"

namespace shoal::plan {
namespace {

using TasksByNode = std::map<std::string, int>;

constexpr std::string_view mount_with_options = R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data",
    "VolumeOptions":{"DriverConfig":{"Options":{"type":"nfs"}}}}])";

void upgrade_node(World& world, const std::string& id) {
  world.edit_node(id, [](Node& node) { node.release = this_release(); });
}

TEST(NodeFeatures, ArePreferredOnlyBySpecsThatUseThem) {
  World world;
  upgrade_node(world, "n3");
  world.create(spec_of("plain", replicas(3)));
  world.create(spec_of("nfs", replicas(3), "", mount_with_options));
  EXPECT_EQ(world.spread("plain"), (TasksByNode{{"n1", 1}, {"n2", 1}, {"n3", 1}}));
  EXPECT_EQ(world.spread("nfs"), (TasksByNode{{"n3", 3}}));
}

TEST(NodeFeatures, ThatArePreferredLeaveNoTaskUnscheduled) {
  World world{2};
  upgrade_node(world, "n2");
  world.create(spec_of("nfs", replicas(3), R"("Placement":{"MaxReplicas":2})", mount_with_options));
  EXPECT_EQ(world.spread("nfs"), (TasksByNode{{"n1", 1}, {"n2", 2}}));
  world.create(spec_of("everywhere", R"("Mode":{"Global":{}})", "", mount_with_options));
  EXPECT_EQ(world.spread("everywhere"), (TasksByNode{{"n1", 1}, {"n2", 1}}));
}

TEST(NodeFeatures, ThatAreRequiredRuleOutOlderNodes) {
  World world{2};
  upgrade_node(world, "n2");
  const TaskTemplate task_template;
  const NodeFilter filter{world.state, task_template, {Feature::volume_release}};
  EXPECT_EQ(filter.reason_against(*world.state.find(NodeId{"n1"}), {}), FilterReason::feature);
  EXPECT_EQ(filter.reason_against(*world.state.find(NodeId{"n2"}), {}), std::nullopt);
  EXPECT_EQ(describe_filter_reasons({{FilterReason::feature, 2}}),
            "no suitable node (Shoal is too old for this service on 2 nodes)");
}

}  // namespace
}  // namespace shoal::plan
