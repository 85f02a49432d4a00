// Where each named volume is, from the engines' reports and the slots' volume affinities.
#pragma once

#include <set>

#include "model/state/snapshot.hpp"

namespace shoal {

// The node that has the affinity's data now. It differs from `affinity.node` if the machine has joined again under a
// new ID, which is recognised by its host name and volumes. Null if the node was removed and has not come back.
const Node* node_of(const Snapshot& snapshot, const VolumeAffinity& affinity);

// The tasks that occupy the node, by the named volumes that they mount.
std::map<std::string, std::vector<const Task*>> volume_users(const Snapshot& snapshot, const Node& node);

// A volume of one name on one node.
struct VolumeCopy {
  const Node* node = nullptr;  // Null if it has been removed.
  std::string hostname;
  const NodeVolume* reported = nullptr;           // Null if only an affinity mentions the volume.
  std::vector<const VolumeAffinity*> affinities;  // The slots whose data it is.
  std::vector<const VolumeAffinity*> left_by;     // The slots that have moved away from it.
};

using VolumeCopies = std::map<NodeId, VolumeCopy>;
using VolumeIndex = std::map<std::string, VolumeCopies>;  // By the volume's name.

VolumeIndex index_volumes(const Snapshot& snapshot);

}  // namespace shoal
