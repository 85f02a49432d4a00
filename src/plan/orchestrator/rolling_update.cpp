// Rolling updates. No worker or timer is kept: which slots are being replaced, and until when, is read from the tasks.
#include "plan/commands/apply_spec.hpp"
#include "plan/orchestrator/orchestrate.hpp"
#include "plan/orchestrator/update_deadline.hpp"

namespace shoal::plan {
namespace {

bool is_in(const Service& service, UpdateState state) {
  return service.update_status && service.update_status->state == state;
}

bool is_rolling_back(const Service& service) { return is_in(service, UpdateState::rollback_started); }

bool predates_update(const Service& service, const Task& task) {
  return task.created_revision <= (service.update_tally.began != 0 ? service.update_tally.began : service.meta.version);
}

bool is_of_this_update(const Service& service, const Task& task) {
  return task.origin == TaskOrigin::update && !predates_update(service, task);
}

bool keeps_old_task(OrchestratorPass& pass, const Slot& slot) {
  return slot.predecessor != nullptr && !pass.is_current(*slot.predecessor);
}

// The slot failed before its update was resumed. It is tried afresh, so that the update neither skips it nor waits out
// its back-off.
bool has_earlier_failure(OrchestratorPass& pass, const Slot& slot) {
  return keeps_old_task(pass, slot) && predates_update(pass.service, *slot.head) && !is_running(slot.head) &&
         (slot.head->is_overdue || slot.head->origin == TaskOrigin::restart);
}

// Status writes keep the service's version, so that no client's update goes stale.
void write_status(OrchestratorPass& pass, UpdateStatus status, UpdateTally tally) {
  Service service = pass.service;
  service.update_status = std::move(status);
  service.update_tally = std::move(tally);
  service.meta.updated_at = pass.context.now;
  pass.decision.batch.put(std::move(service));
}

// Swarm's words, and for a task that has not ended, why it counts as failed. A rollback erases such a task.
std::string describe_last_failure(const OrchestratorPass& pass) {
  const TaskId& id = pass.service.update_tally.last_failure;
  const Task* task = pass.snapshot.find(id);
  return fmt::format("failure or early termination of task {}{}", id,
                     task != nullptr && task->is_overdue ? ": " + describe_overdue(pass.snapshot, *task) : "");
}

void pause(OrchestratorPass& pass, std::string_view remark) {
  const Service& service = pass.service;
  const bool back = is_rolling_back(service);
  UpdateStatus status = *service.update_status;
  status.state = back ? UpdateState::rollback_paused : UpdateState::paused;
  status.message =
      fmt::format("{} paused due to {}{}", back ? "rollback" : "update", describe_last_failure(pass), remark);
  write_status(pass, std::move(status), service.update_tally);
}

void roll_back(OrchestratorPass& pass) {
  const Service& service = pass.service;
  if (!service.previous_spec) return pause(pass, "; there is no previous spec to roll back to");
  auto restored = apply_previous_spec(pass.snapshot, service);
  if (!restored) return pause(pass, "; it cannot be rolled back: " + restored.error().message);
  restored->previous_spec.reset();
  restored->previous_registry_auth.clear();
  restored->previous_pins.clear();
  restored->update_status = UpdateStatus{UpdateState::rollback_started, service.update_status->started_at, std::nullopt,
                                         "update rolled back due to " + describe_last_failure(pass)};
  restored->rollback_cause = restored->update_status->message;
  put_edited(pass.decision.batch, std::move(*restored), pass.snapshot, pass.context);
}

void complete(OrchestratorPass& pass) {
  const bool back = is_rolling_back(pass.service);
  UpdateStatus status = *pass.service.update_status;
  status.state = back ? UpdateState::rollback_completed : UpdateState::completed;
  status.message = back ? "rollback completed" : "update completed";
  if (const std::uint64_t displaced = pass.service.update_tally.displaced; displaced > 0) {
    status.message += fmt::format(
        "; start-first was not possible for {} task{}: the old task held what the new one needed, so it was stopped "
        "first",
        displaced, displaced == 1 ? "" : "s");
  }
  const auto is_left = [&pass](const auto& entry) { return keeps_old_task(pass, entry.second); };
  if (const auto left = std::ranges::count_if(pass.slots(), is_left); left > 0)
    status.message += fmt::format("; {} old task{} could not be replaced yet", left, left == 1 ? "" : "s");
  status.completed_at = pass.context.now;
  write_status(pass, std::move(status), {});
}

bool has_failed(const UpdateTally& tally, const UpdateConfig& config) {
  const double ratio =
      static_cast<double>(tally.failures) / static_cast<double>(std::max<std::uint64_t>(tally.slots, 1));
  return config.failure_action != FailureAction::proceed && ratio > config.max_failure_ratio;
}

// Slots without a running task come first, since replacing them costs no capacity.
std::vector<const Slot*> outdated_slots(OrchestratorPass& pass) {
  std::vector<const Slot*> slots;
  for (const auto& [key, slot] : pass.slots()) {
    if (!(slot.outdated || has_earlier_failure(pass, slot)) || pass.is_out_of_reach(key)) continue;
    if (key.node.empty() || pass.covers(pass.snapshot.find(key.node))) slots.push_back(&slot);
  }
  std::ranges::sort(slots, {}, [](const Slot* slot) { return std::pair{is_running(slot->head), slot->key}; });
  return slots;
}

// When a new task began to run, or ended without having run.
std::optional<Timestamp> settled_at(const Task& task) {
  if (task.running_since || !is_terminal(task.status.state)) return task.running_since;
  return task.status.timestamp;
}

bool is_moving(const Slot& slot) { return slot.head != nullptr && slot.head->origin == TaskOrigin::move; }

struct Progress {
  std::uint64_t busy = 0;  // Slots whose new task is on its way, or within the delay that follows it.
  Timestamp watched_until;
};

Progress progress_of(OrchestratorPass& pass, const std::vector<const Slot*>& awaited, const UpdateConfig& config) {
  Progress progress;
  for (const auto& [key, slot] : pass.slots()) {
    bool busy =
        std::ranges::binary_search(awaited, key, {}, &Slot::key) || (is_moving(slot) && is_being_refilled(pass, slot));
    for (const Task* task : slot.tasks) {
      const auto settled = is_of_this_update(pass.service, *task) ? settled_at(*task) : std::nullopt;
      if (!settled) continue;
      progress.watched_until = std::max(progress.watched_until, *settled + config.monitor);
      if (pass.context.now >= *settled + config.delay) continue;
      pass.decision.revisit_at(*settled + config.delay);
      busy = true;
    }
    if (busy) ++progress.busy;
  }
  return progress;
}

void proceed(OrchestratorPass& pass, const std::vector<const Slot*>& outdated, const UpdateConfig& config) {
  const auto awaited = awaited_slots(pass);
  mark_overdue_tasks(pass, awaited, config);
  if (!pass.decision.batch.empty()) return;
  auto [busy, watched_until] = progress_of(pass, awaited, config);
  if (outdated.empty() && busy == 0) {
    if (pass.context.now >= watched_until) return complete(pass);
    return pass.decision.revisit_at(watched_until);
  }
  for (const Slot* slot : outdated) {
    if (pass.decision.is_full() || (config.parallelism != 0 && busy++ >= config.parallelism)) break;
    pass.replace(*slot, TaskOrigin::update);
  }
  if (pass.decision.batch.empty()) add_standbys(pass, outdated, config.parallelism);
}

}  // namespace

UpdateConfig update_config_of(const Service& service) {
  const bool back = service.update_status && service.update_status->state >= UpdateState::rollback_started;
  UpdateConfig config = (back ? service.spec.rollback : service.spec.update).value_or(default_update_config);
  config.delay = bounded(config.delay);
  config.monitor = config.monitor > 0s ? bounded(config.monitor) : default_update_config.monitor;
  if (config.delay >= config.monitor) config.monitor = config.delay + 1s;
  return config;
}

bool is_rolling(const Service& service) { return is_in(service, UpdateState::updating) || is_rolling_back(service); }

bool is_paused(const Service& service) {
  return is_in(service, UpdateState::paused) || is_in(service, UpdateState::rollback_paused);
}

bool is_held_by_pause(const Service& service, const Task& successor) {
  if (successor.is_overdue || successor.rejection_rounds > 0) return false;
  return is_paused(service) || (is_rolling(service) && has_failed(service.update_tally, update_config_of(service)));
}

bool fails_update(const Service& service, const Task& ended) {
  if (!is_rolling(service) || ended.is_overdue || !is_of_this_update(service, ended)) return false;
  return !ended.running_since || ended.status.timestamp - *ended.running_since <= update_config_of(service).monitor;
}

void rolling_update(OrchestratorPass& pass) {
  const Service& service = pass.service;
  if (service.job_status || is_paused(service)) return;
  const auto outdated = outdated_slots(pass);
  const UpdateTally& tally = service.update_tally;
  if (!is_rolling(service)) {
    if (outdated.empty()) return;
    return write_status(pass, {UpdateState::updating, pass.context.now, {}, "update in progress"}, {outdated.size()});
  }
  if (tally.slots < outdated.size()) {
    UpdateTally widened = tally;
    widened.slots = outdated.size();
    return write_status(pass, *service.update_status, widened);
  }
  const UpdateConfig config = update_config_of(service);
  if (!has_failed(tally, config)) return proceed(pass, outdated, config);
  if (config.failure_action == FailureAction::rollback && !is_rolling_back(service)) return roll_back(pass);
  pause(pass, "");
}

}  // namespace shoal::plan
