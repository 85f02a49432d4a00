// The doctor's findings about a service as a whole.
#pragma once

#include <set>

#include "model/finding.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::plan {

struct ServiceFindings {
  Findings findings;
  std::set<TaskId> restarting;  // The tasks whose lateness these findings already explain.
};

// Finds slots that keep failing or are no longer restarted, an update that was paused or rolled back, and a stalled
// replacement. All slots with the same trouble make one finding.
ServiceFindings examine_service(const Snapshot& snapshot, const Service& service, Timestamp now);

}  // namespace shoal::plan
