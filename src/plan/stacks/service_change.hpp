// What a deploy tells its client about one service.
#pragma once

#include "model/reports/rollout.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::plan {

// `before` is null for a new service, and `after` for one that is removed. `snapshot` has the networks, secrets and
// configs of both, and the tasks as they were.
StackChange describe_service_change(const Snapshot& snapshot, const Service* before, const Service* after);

// Such as "update web, worker; create db".
std::string summarize_changes(const std::vector<StackChange>& changes);

}  // namespace shoal::plan
