// What `shoal volume move` and `shoal volume rm` would do, or why they cannot.
#pragma once

#include "base/error.hpp"
#include "model/state/snapshot.hpp"
#include "model/volumes/volume_commands.hpp"

namespace shoal {

// Fills in the volumes, the slots and the nodes. A slot keeps all of its volumes on one node, and slots that share a
// volume stay together, so a move may take more than the volume that was named.
[[nodiscard]] Result<VolumeMove> plan_volume_move(const Snapshot& snapshot, const BeginVolumeMove& request);

// The tasks that occupy the node and mount any of the volumes.
std::vector<const Task*> tasks_mounting(const Snapshot& snapshot, const NodeId& node,
                                        const std::set<std::string>& volumes);

// The move that the task's slot is part of, or null.
const VolumeMove* move_of_slot(const Snapshot& snapshot, const Task& task);

// Refuses a copy that holds a slot's data, is mounted by a task, or is being moved.
[[nodiscard]] Result<> check_copy_is_unused(const Snapshot& snapshot, const std::string& volume, const Node& node);

}  // namespace shoal
