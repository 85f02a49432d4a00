#include "agent/engine/volume_inventory.hpp"

#include <algorithm>

#include "engine/volumes.hpp"
#include "model/objects/service.hpp"

namespace shoal::agent {
namespace {

// The engine asks every volume plugin, and retries one that is down for a long time.
constexpr Duration volume_listing_timeout = 10s;
// A deploy can make hundreds of volumes in a moment, and each report is stored on every manager.
constexpr Duration volume_listing_pause = 100ms;

}  // namespace

Async<> VolumeInventory::refresh() {
  const auto permit = co_await listing_.acquire();
  prunes_.begin_listing();
  const auto volumes = co_await engine::list_volumes(engine_, volume_listing_timeout);
  if (!volumes) {
    // EngineHealth already reports an engine that is away.
    if (volumes.error().kind != ErrorKind::unavailable)
      problem_ = fmt::format("cannot list its volumes ({}); check its volume plugins", volumes.error().message);
    co_return;
  }
  for (const std::string& name : prunes_.end_listing(*volumes)) add_removed(name);
  std::vector<NodeVolume> named;
  for (const engine::Volume& volume : *volumes) {
    if (!engine::is_anonymous_volume(volume.name))
      named.push_back(
          {volume.name, volume.driver.name, is_shared_storage(volume.driver), false, stack_of(volume.labels)});
  }
  problem_.clear();
  if (named.size() > max_volumes_per_node) {
    problem_ = fmt::format("it has {} named volumes, and Shoal keeps track of {}; remove those that are not needed",
                           named.size(), max_volumes_per_node);
    // Shared ones are left out first: a plugin may list a whole storage system, and none of that is this node's data.
    std::ranges::sort(named, {}, [](const NodeVolume& volume) { return std::tie(volume.is_shared, volume.name); });
    named.resize(max_volumes_per_node);
  }
  std::ranges::sort(named, {}, &NodeVolume::name);
  report_ = VolumeReport{std::move(named)};
  publish();
}

void VolumeInventory::note_created(const std::string& name) {
  if (engine::is_anonymous_volume(name)) return;
  prunes_.note_created(name);
  if (std::erase(removed_, name) > 0) publish();
  refresh_due_.wake();
}

void VolumeInventory::note_removed(const std::string& name) {
  if (engine::is_anonymous_volume(name)) return;
  prunes_.note_removed(name);
  add_removed(name);
  if (report_) std::erase_if(report_->present, [&name](const NodeVolume& volume) { return volume.name == name; });
  publish();
  refresh_due_.wake();
}

void VolumeInventory::note_pruned() {
  prunes_.note_pruned();
  refresh_due_.wake();
}

void VolumeInventory::add_removed(const std::string& name) {
  std::erase(removed_, name);
  if (removed_.size() == max_volumes_per_node) removed_.erase(removed_.begin());
  removed_.push_back(name);
}

Async<> VolumeInventory::refresh_on_events() {
  while (true) {
    co_await refresh_due_.wait();
    co_await refresh();
    co_await io::sleep_for(volume_listing_pause);
  }
}

void VolumeInventory::publish() {
  if (report_) report_->removed = removed_;
  on_change_();
}

}  // namespace shoal::agent
