// What each node is told.
#pragma once

#include <set>

#include "model/snapshot.hpp"
#include "model/view.hpp"

namespace shoal::plan {

View derive_view(const Snapshot& snapshot, const NodeId& node);

// The nodes whose view a change may have altered.
struct Audience {
  bool everyone = false;
  std::set<NodeId> nodes;
};
Audience audience_of(const Diff& diff);

}  // namespace shoal::plan
