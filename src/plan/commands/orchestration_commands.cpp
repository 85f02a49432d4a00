// The commands that have the orchestrator do something once. They change no spec, so services keep their versions.

#include "model/labels/cron.hpp"
#include "model/state/lookup.hpp"
#include "plan/commands/commands.hpp"
#include "plan/orchestrator/job_runs.hpp"
#include "plan/orchestrator/rebalance.hpp"

namespace shoal::plan {

Result<Edit> run(const Snapshot& snapshot, const RunJob& command, const Context& context) {
  const auto found = look_up_service(snapshot, command.reference);
  if (!found) return propagate(found);
  Service job = **found;
  if (!job.job_status || is_replaced(job)) {
    return fail(ErrorKind::invalid, "{} is not a job; `docker service ls` shows the modes", shown_name(job));
  }
  Decision decision;
  OrchestratorPass pass{snapshot, **found, context, decision};
  const RunProgress progress = progress_of_run(pass);
  if (progress.total == 0) {
    return fail(ErrorKind::conflict,
                "job {} would run nowhere; check its replicas and constraints, and `docker node ls`", job.spec.name);
  }
  const bool is_running = progress.active > 0 || (!is_between_runs(job) && !progress.is_over());
  const Overlap overlap = overlap_rule_of(job.spec.labels);
  if (is_running && overlap == Overlap::skip) {
    return fail(ErrorKind::conflict, "job {0} is still running; wait for it, and see `docker service ps {0}`",
                job.spec.name);
  }
  if (is_running && job.schedule && overlap == Overlap::queue) {
    job.schedule->is_queued = true;
  } else {
    begin_run(pass, job);
  }
  Edit edit{std::move(decision.batch), {.id = to_string(job.id)}};
  edit.batch.put(std::move(job));
  return edit;
}

Result<Edit> run(const Snapshot& snapshot, const Rebalance& command, const Context& /*context*/) {
  Edit edit;
  for (const std::string& reference : command.references) {
    const auto found = look_up_service(snapshot, reference);
    if (!found) return propagate(found);
    Service service = **found;
    if (!service.spec.mode.replicated || is_replaced(service))
      return fail(ErrorKind::invalid, "{} is not a replicated service, so it has nothing to spread",
                  shown_name(service));
    if (!is_being_rebalanced(service)) service.rebalance.began = next_revision(snapshot);
    edit.batch.put(std::move(service));
  }
  return edit;
}

}  // namespace shoal::plan
