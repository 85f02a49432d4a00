// A job's runs: how far the current one is, and when the next begins.
//
// A run is one iteration of the job. Without shoal.cron, every write of the job begins one. With it, only a tick or
// `shoal job run` does. The tick and the run are stored in one commit, so a new leader neither repeats nor loses one.
#pragma once

#include "plan/orchestrator/orchestrator_pass.hpp"

namespace shoal::plan {

// In slots.
struct RunProgress {
  std::uint64_t total = 0;
  std::uint64_t completed = 0;
  std::uint64_t failed = 0;  // Those that are not tried again.
  std::uint64_t active = 0;

  bool is_over() const { return active == 0 && completed + failed >= total; }
  bool is_complete() const { return is_over() && failed == 0; }
};

RunProgress progress_of_run(const OrchestratorPass& pass);
RunProgress progress_of_run(const Snapshot& snapshot, const Service& job);

// Whether the job starts no task until its next run begins: it has a schedule, or `shoal rollback` has restored it.
inline bool is_between_runs(const Service& job) {
  return job.schedule ? !job.schedule->is_running : job.job_status && job.has_restored_spec;
}

// Gives a job that has just been created or updated its run, or its schedule. `before` is null for a new job.
[[nodiscard]] Result<> start_or_schedule(Service& job, const Service* before, const Context& context);

// Begins a run now, and stops what is left of the last one. The caller writes `job`.
void begin_run(OrchestratorPass& pass, Service& job);

// The orchestrator's step for a job with a schedule.
void follow_schedule(OrchestratorPass& pass);

}  // namespace shoal::plan
