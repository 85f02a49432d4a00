// When the store may hold grants, audit entries, volume moves and stack revisions. A manager of 0.1.0 cannot read a
// store that has any, so the first is written only once every manager can.
#pragma once

#include "base/error.hpp"
#include "model/state/snapshot.hpp"

namespace shoal {

bool needs_store_format_5(const Snapshot& snapshot);

// Fails, naming a manager that has to be upgraded first, if no such record may be written yet.
[[nodiscard]] Result<> check_store_format_5_is_allowed(const Snapshot& snapshot);

// Fails for a node that must be upgraded before it can be a manager of this cluster.
[[nodiscard]] Result<> check_can_read_store(const Snapshot& snapshot, const Node& node);

}  // namespace shoal
