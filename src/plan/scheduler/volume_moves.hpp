// The planner's part in a move of volumes: it holds tasks back meanwhile, and decides how the move ends.
#pragma once

#include "plan/decision.hpp"

namespace shoal::plan {

Hold hold_for_move(const Snapshot& snapshot, const VolumeMove& move);

// The move, if any, of a volume that the task would mount on that node.
const VolumeMove* move_touching(const Snapshot& snapshot, const Task& task, const Node& node);

// Erases the moves that have succeeded, failed or been abandoned.
Decision end_volume_moves(const Snapshot& snapshot, const Context& context);

}  // namespace shoal::plan
