#include "model/validate/required_features.hpp"

#include <gtest/gtest.h>

namespace shoal {
namespace {

using FeatureList = std::vector<Feature>;

Mount writable_mount(MountType type) { return {.type = type, .source = "data", .target = "/data"}; }

ServiceSpec failover_spec(std::vector<Mount> mounts) {
  ServiceSpec spec;
  spec.labels["shoal.failover"] = "90s";
  spec.task.container.mounts = std::move(mounts);
  return spec;
}

TEST(LeaderFeatures, AreNeededOnlyByTheNewCommands) {
  EXPECT_EQ(leader_features(ReleaseVolumes{}), FeatureList{Feature::volume_release});
  EXPECT_EQ(leader_features(RollBackBlob{}), FeatureList{Feature::blob_rollback});
  EXPECT_EQ(leader_features(CreateService{}), FeatureList{});
  EXPECT_EQ(leader_features(RemoveNode{}), FeatureList{});
}

TEST(LeaderFeatures, IncludeBindFailoverWhenACommandAppliesSuchASpec) {
  const ServiceSpec spec = failover_spec({writable_mount(MountType::bind)});
  EXPECT_EQ(leader_features(CreateService{.spec = spec}), FeatureList{Feature::bind_failover});
  EXPECT_EQ(leader_features(UpdateService{.spec = spec}), FeatureList{Feature::bind_failover});
  EXPECT_EQ(leader_features(UpdateService{.spec = spec, .rollback = true}), FeatureList{});
}

TEST(LeaderFeatures, LeaveOutBindFailoverWithAVolumeOrWithoutTheLabel) {
  const ServiceSpec mixed = failover_spec({writable_mount(MountType::bind), writable_mount(MountType::volume)});
  EXPECT_EQ(leader_features(CreateService{.spec = mixed}), FeatureList{});
  ServiceSpec unlabelled = failover_spec({writable_mount(MountType::bind)});
  unlabelled.labels.clear();
  EXPECT_EQ(leader_features(CreateService{.spec = unlabelled}), FeatureList{});
}

TEST(NodeFeatures, PreferTheOptionsCheckOnlyForAVolumeWithDriverOptions) {
  Driver driver{.name = "local"};
  TaskSpec spec;
  Mount& mount = spec.container.mounts.emplace_back(writable_mount(MountType::volume));
  mount.volume = VolumeOptions{.driver = driver};
  EXPECT_EQ(node_features({.spec = spec}), FeatureList{});
  driver.options["type"] = "nfs";
  mount.volume = VolumeOptions{.driver = driver};
  EXPECT_EQ(node_features({.spec = spec}), FeatureList{Feature::volume_options_check});
}

TEST(RequiredFeatures, EarlyDiscoveryNeedsBothTheLeaderAndTheNode) {
  const Labels labels{{"shoal.discovery", " All"}};
  EXPECT_EQ(leader_features(CreateService{.spec = {.labels = labels}}), FeatureList{Feature::early_discovery});
  EXPECT_EQ(node_features({.service_labels = labels}), FeatureList{Feature::early_discovery});
  EXPECT_EQ(node_features({.service_labels = {{"shoal.discovery", "healthy"}}}), FeatureList{});
  EXPECT_FALSE(is_required(Feature::volume_options_check));
}

}  // namespace
}  // namespace shoal
