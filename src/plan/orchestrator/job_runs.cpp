#include "plan/orchestrator/job_runs.hpp"

#include <algorithm>

#include "model/labels/cron.hpp"
#include "model/labels/label_text.hpp"

namespace shoal::plan {
namespace {

// A leader's clock may be a little behind the last leader's, and must not repeat a tick. One that is further behind has
// been corrected, and the schedule starts again from it.
constexpr Duration max_awaited_clock_lag = 3h;

Result<Timestamp> next_tick_of(const Labels& labels, Timestamp after, const Context& context) {
  const auto expression = CronExpression::parse(label_text(labels, cron_label));
  if (!expression) return propagate(expression);
  const std::string_view name = label_text(labels, cron_time_zone_label);
  const auto zone = name.empty() || equal_ignoring_case(name, "UTC") ? TimeZone{utc} : context.load_time_zone(name);
  if (!zone) return propagate(zone);
  return expression->next_tick(after, *zone);
}

bool has_same_ticks(const Labels& one, const Labels& other) {
  return label_value(one, cron_label) == label_value(other, cron_label) &&
         label_value(one, cron_time_zone_label) == label_value(other, cron_time_zone_label);
}

void next_iteration(Service& job, const Context& context) {
  job.job_status = JobStatus{job.job_status ? job.job_status->iteration + 1 : 0, context.now};
}

void handle_tick(OrchestratorPass& pass, Service& job) {
  const Overlap overlap = overlap_rule_of(job.spec.labels);
  if (!job.schedule->is_running || overlap == Overlap::replace) return begin_run(pass, job);
  if (overlap == Overlap::skip || std::exchange(job.schedule->is_queued, true)) ++job.schedule->skipped_ticks;
}

}  // namespace

RunProgress progress_of_run(const OrchestratorPass& pass) {
  RunProgress progress;
  for (const auto& [key, slot] : pass.slots()) {
    if (!slot.filled) continue;
    if (slot.head != nullptr) {
      ++progress.active;
    } else {
      ++(slot.tasks.front()->restarts_exhausted ? progress.failed : progress.completed);
    }
  }
  if (const auto& replicated = pass.service.spec.mode.replicated_job) {
    progress.total = *replicated->total_completions;
    return progress;
  }
  for (const auto& [id, node] : pass.snapshot.all<Node>()) {
    const auto slot = pass.slots().find({.node = id});
    const bool is_filled = slot != pass.slots().end() && slot->second.filled;
    if (is_filled || (node->status.state == NodeState::ready && pass.covers(node.get()))) ++progress.total;
  }
  return progress;
}

RunProgress progress_of_run(const Snapshot& snapshot, const Service& job) {
  const Context timeless;
  Decision unused;
  return progress_of_run(OrchestratorPass{snapshot, job, timeless, unused});
}

Result<> start_or_schedule(Service& job, const Service* before, const Context& context) {
  if (!has_schedule(job.spec.labels)) {
    job.schedule.reset();
    next_iteration(job, context);
    return {};
  }
  if (!job.job_status) job.job_status = JobStatus{};
  // A job that gets a schedule finishes the run that it is in.
  if (!job.schedule) job.schedule = ScheduleStatus{.is_running = before != nullptr};
  if (before == nullptr || !has_same_ticks(job.spec.labels, before->spec.labels))
    job.schedule->checked_until = context.wall_time();
  const auto next = next_tick_of(job.spec.labels, job.schedule->checked_until, context);
  if (!next) return propagate(next);
  job.schedule->next_tick = *next;
  return {};
}

// A slot's next task waits for one that is shut down, so two runs never overlap in a slot.
void begin_run(OrchestratorPass& pass, Service& job) {
  for (const auto& [key, slot] : pass.slots()) {
    for (const Task* task : slot.tasks) {
      if (is_active(*task)) pass.stop(*task);
    }
  }
  next_iteration(job, pass.context);
  job.has_restored_spec = false;
  if (job.schedule)
    job.schedule = {
        .checked_until = job.schedule->checked_until, .next_tick = job.schedule->next_tick, .is_running = true};
}

// All the ticks that have passed without a leader count as one.
void follow_schedule(OrchestratorPass& pass) {
  if (!pass.service.schedule) return;
  Service job = pass.service;
  const Timestamp now = pass.context.wall_time();
  const auto next_tick = [&]() -> std::optional<Timestamp> {
    const auto next = next_tick_of(job.spec.labels, job.schedule->checked_until, pass.context);
    return next ? std::optional{*next} : std::nullopt;
  };
  if (job.schedule->checked_until > now + max_awaited_clock_lag) job.schedule->checked_until = now;
  job.schedule->next_tick = next_tick();

  if (job.schedule->is_running && progress_of_run(pass).is_over()) {
    job.schedule->is_running = false;
    if (job.schedule->is_queued) begin_run(pass, job);
  } else if (job.schedule->next_tick && *job.schedule->next_tick <= now) {
    job.schedule->checked_until = now;
    job.schedule->next_tick = next_tick();
    handle_tick(pass, job);
  }

  if (job.schedule->next_tick) pass.decision.revisit_at(*job.schedule->next_tick - pass.context.clock_offset);
  if (job.schedule != pass.service.schedule || job.job_status != pass.service.job_status)
    pass.decision.batch.put(std::move(job));
}

}  // namespace shoal::plan
