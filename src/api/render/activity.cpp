#include "api/render/activity.hpp"

#include <algorithm>

namespace shoal::api {
namespace {

// A rollback may start and complete between two changes that this manager sees, so its start time identifies it.
std::optional<Timestamp> rollback_start_of(const Ptr<Service>& service) {
  if (!service || !service->update_status || service->update_status->state < UpdateState::rollback_started)
    return std::nullopt;
  return service->update_status->started_at.value_or(Timestamp{});
}

void count_task(ServiceActivity& counts, const Change<Task>& change) {
  const Task& task = *change.after;
  if (!change.before && task.origin == TaskOrigin::restart) ++counts.restarts;
  if (!task.job_iteration || (change.before && is_terminal(change.before->status.state))) return;
  if (task.status.state == TaskState::complete) ++counts.succeeded_job_tasks;
  if (task.status.state == TaskState::failed || task.status.state == TaskState::rejected) ++counts.failed_job_tasks;
}

}  // namespace

void Activity::count(const Diff& diff, const Snapshot& snapshot) {
  for (const Change<Task>& change : diff.of<Task>()) {
    if (change.after && snapshot.find(change.after->service) != nullptr)
      count_task(services[change.after->service], change);
  }
  for (const auto& [before, after] : diff.of<Service>()) {
    if (!after) services.erase(before->id);
    const auto started = rollback_start_of(after);
    if (before && started && started != rollback_start_of(before)) ++services[after->id].rollbacks;
  }
  for (const auto& [before, after] : diff.of<Cluster>()) {
    if (!before || !after) continue;
    elections += std::ranges::count_if(after->terms, [&known = before->terms](const LeaderTerm& term) {
      return known.empty() || term.began_after > known.back().began_after;
    });
  }
}

}  // namespace shoal::api
