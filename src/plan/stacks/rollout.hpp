// Judges whether a service has come to run as its spec asks, so that a deploy can wait for that, or give up.
#pragma once

#include "model/reports/rollout.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::plan {

// `now` is cluster time. For a job, it judges the latest run.
Rollout rollout_of(const Snapshot& snapshot, const Service& service, Timestamp now);

}  // namespace shoal::plan
