// Brings a local volume's readers and its writer to one node, since a reader sees an empty volume on any other.
//
// This only ranks the nodes. A task that none of the preferred nodes can take runs elsewhere, as on Swarm.
#pragma once

#include "model/volumes/volume_index.hpp"

namespace shoal::plan {

struct PreferredNodes {
  std::set<NodeId> nodes;
  bool is_for_one_replica_each = false;  // Further replicas of the service are spread as usual.

  auto operator<=>(const PreferredNodes&) const = default;
};

class VolumePreference {
 public:
  explicit VolumePreference(const Snapshot& snapshot) : snapshot_(snapshot) {}

  // For a task that has no data to stay with. `has_new_volume` says that it writes to a volume that has no copy yet.
  PreferredNodes nodes_for(const Task& task, bool has_new_volume);
  // For a task that has been given a node since the snapshot was taken.
  void note_assignment(const Task& task);

 private:
  struct Places {
    std::set<NodeId> written;
    std::set<NodeId> read;
    std::set<NodeId> present;
  };

  void index_snapshot();

  const Snapshot& snapshot_;
  bool has_indexed_snapshot_ = false;
  std::map<std::string, Places> places_;  // By the volume's name.
};

}  // namespace shoal::plan
