// The doctor's findings about labels that do not have the effect that they ask for: a schedule that misses ticks, and
// a restricted port that some or all nodes do not publish.
#pragma once

#include "model/finding.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::plan {

Findings label_findings(const Snapshot& snapshot);

}  // namespace shoal::plan
