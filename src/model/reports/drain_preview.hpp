// What a drain does with each task that is on a node now.
#pragma once

#include "base/enum.hpp"
#include "model/objects/object.hpp"

namespace shoal {

enum class DrainOutcome {
  moves,
  leaves_data,     // It starts elsewhere without its local volumes, as its label shoal.failover allows.
  waits_for_data,  // It stops, and starts again when the node is active or its volumes have been moved.
  finds_no_node,   // No other node can take it.
  stops,           // Its service is global, or its restart condition is none.
  is_stopping,
};
constexpr auto names(DrainOutcome /*outcome*/) {
  return std::array{"moves", "leaves data", "waits for data", "finds no node", "stops", "is stopping"};
}

struct DrainedTask {
  std::string slot;  // Such as "db.1". A global service shows as its name.
  DrainOutcome outcome = DrainOutcome::moves;
  std::string obstacle;              // Why it finds no node.
  std::vector<std::string> volumes;  // Its local ones.
  std::string error;                 // Its current one, such as why it cannot stop.

  static Fields<DrainedTask> fields();
};

}  // namespace shoal
