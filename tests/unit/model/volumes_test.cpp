#include <gtest/gtest.h>

#include "model/state/snapshot.hpp"
#include "model/volumes/storage.hpp"
#include "model/volumes/volume_listing.hpp"

namespace shoal {
namespace {

Mount data_volume(Driver driver) {
  Mount mount{.type = MountType::volume, .source = "data", .target = "/data"};
  mount.volume = VolumeOptions{.driver = std::move(driver)};
  return mount;
}

TEST(LastingVolumes, ExcludeTheLocalDriversTmpfs) {
  EXPECT_FALSE(is_lasting_volume(data_volume({"", {{"type", "tmpfs"}}})));
  EXPECT_FALSE(is_lasting_volume(data_volume({"local", {{"type", "tmpfs"}}})));
  EXPECT_TRUE(is_lasting_volume(data_volume({"local", {{"type", "ext4"}}})));
  EXPECT_TRUE(is_lasting_volume(data_volume({"plugin", {{"type", "tmpfs"}}})));
}

TEST(VolumeListing, NamesARemovedServicesSlotOnlyUntilATaskUsesTheCopy) {
  using SlotNames = std::vector<std::string>;
  Snapshot snapshot;
  Batch setup;
  setup.put(Node{.id = {"n1"}, .volumes = {NodeVolume{.name = "data"}}});
  setup.put(Service{.id = {"s1"}, .spec = {.name = "idle"}});
  setup.put(VolumeAffinity{.id = affinity_id("idle", 1), .node = {"n1"}, .volumes = {"data"}});
  setup.put(VolumeAffinity{.id = affinity_id("removed", 1), .node = {"n1"}, .volumes = {"data"}});
  snapshot.apply(setup);
  EXPECT_EQ(volume_listing(snapshot).at(0).copies.at(0).slots, (SlotNames{"idle.1", "removed.1"}));

  TaskTemplate task_template{.id = {"b1"}, .service = {"s2"}, .service_name = "db"};
  task_template.spec.container.mounts.push_back(data_volume({}));
  Task task{.id = {"t1"}, .service = {"s2"}, .task_template = {"b1"}, .slot = 1, .node = {"n1"}};
  task.status.state = TaskState::running;
  Batch start;
  start.put(task_template);
  start.put(task);
  snapshot.apply(start);
  const ListedCopy copy = volume_listing(snapshot).at(0).copies.at(0);
  EXPECT_EQ(copy.state, CopyState::in_use);
  EXPECT_EQ(copy.slots, (SlotNames{"db.1", "idle.1"}));
}

}  // namespace
}  // namespace shoal
