// Which parts of the nodes' views a commit may have changed.
#pragma once

#include <set>

#include "model/state/snapshot.hpp"

namespace shoal::plan {

struct ViewInvalidation {
  bool needs_full_resync = false;  // Anything but the peers may have changed, in any view.
  std::set<NodeId> peers;
  std::vector<TaskId> endpoints;
  std::set<ServiceId> load_balancers;

  struct Assignments {
    std::vector<TaskId> advanced;  // The tasks that changed.
    bool needs_review = false;     // Something may have left the node's own part of its view, or a network has changed.
  };
  std::map<NodeId, Assignments> assignments;

  bool concerns(const NodeId& node) const;
};

// `snapshot` is the state after the diff.
ViewInvalidation invalidation_of(const Snapshot& snapshot, const Diff& diff);

}  // namespace shoal::plan
