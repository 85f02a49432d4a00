// What a drain does with each task that is on a node now.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal {

enum class DrainOutcome {
  moves,
  leaves_data,     // It starts elsewhere without its local volumes, as its label shoal.failover allows.
  waits_for_data,  // It stops, and starts again when the node is active or its volumes have been moved.
  finds_no_node,   // Its placement admits no other active node.
  stops,           // Its service is global, or its restart condition is none.
  is_stopping,
};
constexpr auto names(DrainOutcome /*outcome*/) {
  return std::array{"moves", "leaves data", "waits for data", "finds no node", "stops", "is stopping"};
}

struct DrainedTask {
  std::string slot;  // Such as "db.1". A global service shows as its name.
  DrainOutcome outcome = DrainOutcome::moves;
  std::vector<std::string> volumes;  // Its local ones.
  std::string error;                 // Its current one, such as why it cannot stop.

  static Fields<DrainedTask> fields();
};

// Sorted by slot, and empty once the node is. It leaves out tasks that were given up with a node that is down.
std::vector<DrainedTask> preview_drain(const Snapshot& snapshot, const Node& node);

}  // namespace shoal
