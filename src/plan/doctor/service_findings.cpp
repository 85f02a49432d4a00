#include "plan/doctor/service_findings.hpp"

#include <algorithm>

#include "plan/orchestrator/crash_loop.hpp"
#include "plan/orchestrator/orchestrate.hpp"

namespace shoal::plan {
namespace {

// Replacing a service takes a few seconds, or a few minutes with a large image.
constexpr Duration handover_timeout = 1min;
// One failure is no finding if the restart follows within this.
constexpr Duration max_quiet_restart_delay = 1min;

enum class SlotTrouble {
  job_failed,
  attempts_used_up,
  not_restarted,
  not_updated,
  rejected,
  crash_loop,
  long_restart_delay
};

struct TroubledSlots {
  std::size_t count = 0;
  const Slot* first = nullptr;
};

Finding service_finding(const std::string& name, std::string cause, std::string remedy) {
  return {.subject = "service " + name, .cause = std::move(cause), .remedy = std::move(remedy)};
}

bool has_failed_task(const Task& task) {
  return task.status.state == TaskState::failed || task.status.state == TaskState::rejected;
}

// For a slot whose newest task is not to be restarted.
std::optional<SlotTrouble> trouble_after_giving_up(const OrchestratorPass& pass, const Task& last) {
  if (pass.service.job_status) return SlotTrouble::job_failed;
  const auto& policy = pass.snapshot.task_template_of(last).spec.restart_policy;
  const RestartCondition condition = policy.value_or(RestartPolicy{}).condition;
  if (last.status.state == TaskState::complete && condition != RestartCondition::any) return std::nullopt;
  return condition == RestartCondition::none ? SlotTrouble::not_restarted : SlotTrouble::attempts_used_up;
}

// Whether the slot has had two rejections in a row, and no node has prepared a task of it since.
bool keeps_being_rejected(const Task& head) {
  if (head.status.state == TaskState::rejected) return head.rejection_rounds > 0;
  return head.status.state < TaskState::ready && (head.rejection_rounds > 1 || head.rejected_by.size() > 1);
}

std::optional<SlotTrouble> trouble_of_slot(const OrchestratorPass& pass, const Slot& slot) {
  if (!slot.filled) return std::nullopt;
  if (!slot.key.node.empty() && !pass.covers(pass.snapshot.find(slot.key.node))) return std::nullopt;
  if (slot.head == nullptr) {
    const Task& last = *slot.tasks.front();
    return last.restarts_exhausted ? trouble_after_giving_up(pass, last) : std::nullopt;
  }
  const Task& head = *slot.head;
  if (finds_no_place(head)) return std::nullopt;  // Reported as a stuck task instead.
  if (slot.tasks.front()->restarts_exhausted && is_outdated(pass.snapshot, pass.service, head))
    return SlotTrouble::not_updated;
  if (keeps_being_rejected(head)) return SlotTrouble::rejected;
  if (crash_loop_length(slot, pass.context.now) > 0) return SlotTrouble::crash_loop;
  const bool waits_long =
      pass.context.now < head.start_after && head.start_after - head.meta.created_at > max_quiet_restart_delay;
  if (waits_long && (head.failures > 0 || head.rejection_rounds > 0 || has_failed_task(head)))
    return SlotTrouble::long_restart_delay;
  return std::nullopt;
}

// Such as " (web.1.abc on n2: task: non-zero exit (1))".
std::string describe_end(const Snapshot& snapshot, const Task& task) {
  std::string_view end = task.status.error;
  if (!has_failed_task(task)) end = task.status.state == TaskState::complete ? "it exited with 0" : "it lost its node";
  const Node* node = snapshot.find(task.node);
  return fmt::format(" ({}{}: {})", task_name(task, snapshot.task_template_of(task)),
                     node != nullptr ? " on " + node->description.hostname : "", end.empty() ? "it failed" : end);
}

// Null if the history no longer has the task.
const Task* last_ended_task(const Slot& slot) {
  const auto last = std::ranges::find_if(
      slot.tasks, [](const Task* task) { return task->restarts_exhausted || is_terminal(task->status.state); });
  return last != slot.tasks.end() ? *last : nullptr;
}

std::string describe_trouble(const OrchestratorPass& pass, SlotTrouble trouble, const TroubledSlots& slots) {
  const std::string share = fmt::format("{} of {}", slots.count, pass.slots().size());
  const Task* head = slots.first->head;
  switch (trouble) {
    case SlotTrouble::job_failed: return fmt::format("the job has failed: {} tasks will not be tried again", share);
    case SlotTrouble::attempts_used_up:
      return fmt::format("it has used up its restart attempts, so {} replicas stay down", share);
    case SlotTrouble::not_restarted:
      return fmt::format("its restart condition is none, so {} replicas stay down", share);
    case SlotTrouble::not_updated:
      return fmt::format("{} replicas still run the earlier spec, because their new task failed and is not restarted",
                         share);
    case SlotTrouble::rejected:
      return fmt::format("nodes keep rejecting its tasks, so {} replicas cannot {}", share,
                         slots.first->predecessor != nullptr ? "be replaced, and keep their old task" : "start");
    case SlotTrouble::crash_loop:
      return fmt::format("it is in a crash loop: {} replicas keep ending, {} times in a row so far", share,
                         crash_loop_length(*slots.first, pass.context.now));
    case SlotTrouble::long_restart_delay:
      return fmt::format("{} replicas have failed, and wait out a restart delay of {}", share,
                         format_duration(head->start_after - head->meta.created_at));
  }
  std::unreachable();
}

std::string remedy_for_trouble(const std::string& name, SlotTrouble trouble, const Task* last) {
  // A rejected task never ran, so it has no logs.
  const bool has_logs = last == nullptr || last->status.state != TaskState::rejected;
  const std::string look =
      fmt::format("see `docker service {} {}` and fix the cause", has_logs ? "logs" : "ps --no-trunc", name);
  if (trouble == SlotTrouble::crash_loop) return look + ", while Shoal keeps restarting it";
  if (trouble == SlotTrouble::rejected) return look + ", while Shoal keeps trying";
  if (trouble == SlotTrouble::job_failed) {
    return fmt::format("{}, then remove the job, or run all of its tasks again with `shoal job run {}`", look, name);
  }
  return fmt::format("{}, then deploy the fix, or replace all of its tasks with `docker service update --force {}`",
                     look, name);
}

ServiceFindings examine_slots(const Snapshot& snapshot, const Service& service, Timestamp now) {
  const Context context{.now = now};
  Decision unused;
  const OrchestratorPass pass{snapshot, service, context, unused};
  ServiceFindings result;
  std::map<SlotTrouble, TroubledSlots> troubled;
  for (const auto& [key, slot] : pass.slots()) {
    const auto trouble = trouble_of_slot(pass, slot);
    if (!trouble) continue;
    ++troubled.try_emplace(*trouble, TroubledSlots{.first = &slot}).first->second.count;
    if (slot.head != nullptr) result.restarting.insert(slot.head->id);
  }
  for (const auto& [trouble, slots] : troubled) {
    const Task* last = last_ended_task(*slots.first);
    std::string cause = describe_trouble(pass, trouble, slots) + (last != nullptr ? describe_end(snapshot, *last) : "");
    result.findings.push_back(
        service_finding(service.spec.name, std::move(cause), remedy_for_trouble(service.spec.name, trouble, last)));
  }
  return result;
}

// The failures that paused an update are the same cause as the pause, so they join its finding.
Finding paused_update_finding(const Snapshot& snapshot, const Service& service, const Findings& failures) {
  std::string cause = service.update_status->message;
  for (const Finding& failure : failures) cause += ", and " + failure.cause;
  const Task* failed = snapshot.find(service.update_tally.last_failure);
  if (failures.empty() && failed != nullptr && !failed->is_overdue) cause += describe_end(snapshot, *failed);
  return service_finding(service.spec.name, std::move(cause),
                         fmt::format("see `docker service ps --no-trunc {}`, then update the service again{}",
                                     service.spec.name, service.previous_spec ? " or roll it back" : ""));
}

Finding rollback_finding(const Service& service) {
  return service_finding(service.spec.name, service.rollback_cause,
                         fmt::format("see `docker service ps --no-trunc {0}` and deploy a fix, or accept the earlier "
                                     "version with `docker service update {0}`, which replaces no task",
                                     service.spec.name));
}

Findings examine_handover(const Service& predecessor, const Service& holder, Timestamp now) {
  if (now - holder.meta.created_at < handover_timeout) return {};
  const std::string name = shown_name(predecessor);
  if (!predecessor.is_retired) {
    return {service_finding(holder.spec.name,
                            fmt::format("it has not become healthy, so its predecessor {} is still running", name),
                            fmt::format("see `docker service ps {}`, then update it or remove it", holder.spec.name))};
  }
  if (is_deleted(predecessor)) return {};
  return {
      service_finding(name, "it has been replaced, but not removed", fmt::format("run `docker service rm {}`", name))};
}

}  // namespace

ServiceFindings examine_service(const Snapshot& snapshot, const Service& service, Timestamp now) {
  if (is_replaced(service))
    return {.findings = examine_handover(service, *snapshot.generations_of(service).front(), now)};
  ServiceFindings result = examine_slots(snapshot, service, now);
  if (is_paused(service)) {
    result.findings = {paused_update_finding(snapshot, service, result.findings)};
  } else if (!service.rollback_cause.empty()) {
    result.findings.push_back(rollback_finding(service));
  }
  return result;
}

}  // namespace shoal::plan
