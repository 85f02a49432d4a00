// Works out which volumes a `docker volume prune` removed. Pure.
//
// Some engines send one `prune` event and no `destroy` events, so the names must be found by comparing listings.
// A volume that vanishes between two listings is remembered, because a listing may fall between its deletion and the
// event. The first listing that begins after a prune event then counts all remembered volumes as pruned.
// Only listings made during one unbroken event stream are compared: an engine that restarts without its disk also
// lacks volumes, and those must stay missing.
#pragma once

#include <set>

#include "engine/volumes.hpp"

namespace shoal::agent {

class PruneTracker {
 public:
  void note_created(const std::string& name);
  void note_removed(const std::string& name);
  void note_pruned() { ++prunes_seen_; }
  // Forgets everything, including a listing in progress. Call it when the event stream breaks or starts.
  void reset() { *this = {}; }

  // Listings must not overlap. One that fails needs no `end_listing`.
  void begin_listing();
  // Returns the named volumes that are now known to have been pruned.
  std::set<std::string> end_listing(const std::vector<engine::Volume>& volumes);

 private:
  std::set<std::string> known_;
  std::set<std::string> created_during_listing_;
  std::set<std::string> vanished_;
  bool is_listing_ = false;
  std::size_t prunes_seen_ = 0;
  std::size_t prunes_before_listing_ = 0;
  std::size_t prunes_handled_ = 0;
};

}  // namespace shoal::agent
