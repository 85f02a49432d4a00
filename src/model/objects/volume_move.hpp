// A move of local volumes from one node to another, while it is under way.
//
// The manager that took the request copies the data, and renews the deadline meanwhile. The leader only keeps the slots
// stopped, and later sends them to the new node. Their volume affinities change when one of them has run there, so a
// move that ends for any other reason leaves them on the old copy.
#pragma once

#include <set>

#include "base/enum.hpp"
#include "model/objects/object.hpp"

namespace shoal {

enum class MoveStage { copying, starting };
constexpr auto names(MoveStage /*stage*/) { return std::array{"copying", "starting"}; }

// How long the slots stay stopped after the copying manager was last heard of.
inline constexpr Duration volume_move_lease = 20s;

struct VolumeMove {
  VolumeMoveId id;
  std::set<std::string> volumes;
  std::set<VolumeAffinityId> slots;  // Those whose data the volumes are.
  NodeId from;
  NodeId to;
  MoveStage stage = MoveStage::copying;
  Revision began = 0;
  Timestamp deadline;

  bool operator==(const VolumeMove&) const = default;
  static Fields<VolumeMove> fields();
};

}  // namespace shoal
