// What this daemon has counted since it started, for its metrics. Every manager counts the cluster's changes, so the
// figures go on through an election.
#pragma once

#include "base/histogram.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::api {

struct ServiceActivity {
  std::uint64_t restarts = 0;
  std::uint64_t rollbacks = 0;
  std::uint64_t succeeded_job_tasks = 0;
  std::uint64_t failed_job_tasks = 0;
};

struct Activity {
  std::map<ServiceId, ServiceActivity> services;
  std::uint64_t elections = 0;
  std::uint64_t refusals = 0;
  Histogram commits;
  // Calls that Shoal answers from the cluster's state, other than streams.
  Histogram reads;
  Histogram writes;

  // `snapshot` is the state after the change.
  void count(const Diff& diff, const Snapshot& snapshot);
};

}  // namespace shoal::api
