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

// Slots that keep failing or were given up, an update that was paused or rolled back, and a stalled succession.
// However many slots have the same trouble, they are one finding.
ServiceFindings examine_service(const Snapshot& snapshot, const Service& service, Timestamp now);

}  // namespace shoal::plan
