#include "agent/engine/prune_tracker.hpp"

#include "model/volumes/storage.hpp"

namespace shoal::agent {

void PruneTracker::note_created(const std::string& name) {
  known_.insert(name);
  created_during_listing_.insert(name);
  vanished_.erase(name);
}

void PruneTracker::note_removed(const std::string& name) {
  known_.erase(name);
  created_during_listing_.erase(name);
  vanished_.erase(name);
}

void PruneTracker::begin_listing() {
  is_listing_ = true;
  created_during_listing_.clear();
  prunes_before_listing_ = prunes_seen_;
}

std::set<std::string> PruneTracker::end_listing(const std::vector<engine::Volume>& volumes) {
  if (!std::exchange(is_listing_, false)) return {};
  // The listing may be older than the volumes that were created meanwhile, so it says nothing about those.
  for (const std::string& name : std::exchange(known_, created_during_listing_)) {
    if (!created_during_listing_.contains(name)) vanished_.insert(name);
  }
  for (const engine::Volume& volume : volumes) {
    vanished_.erase(volume.name);
    // The engine prunes only local volumes. A plugin's volumes vanish from the listing whenever the plugin is down.
    if (volume.driver.name == local_volume_driver && !engine::is_anonymous_volume(volume.name))
      known_.insert(volume.name);
  }
  if (std::exchange(prunes_handled_, prunes_before_listing_) == prunes_before_listing_) return {};
  return std::exchange(vanished_, {});
}

}  // namespace shoal::agent
