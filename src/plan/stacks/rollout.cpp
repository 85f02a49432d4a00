#include "plan/stacks/rollout.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "plan/orchestrator/crash_loop.hpp"
#include "plan/orchestrator/dependencies.hpp"
#include "plan/orchestrator/job_runs.hpp"
#include "plan/orchestrator/orchestrate.hpp"

namespace shoal::plan {
namespace {

// A service may crash until another one is up, or wait for the room that an old task still has. So neither a crash
// loop nor the lack of a node counts as a failure before this long.
constexpr Duration rollout_grace = 30s;
constexpr std::uint32_t failures_of_failed_rollout = 3;

bool has_ended_badly(const Task& task) {
  return task.status.state == TaskState::failed || task.status.state == TaskState::rejected;
}

const Task* latest_failed_task(const Snapshot& snapshot, const Service& service) {
  const Task* latest = nullptr;
  for (const auto& [id, task] : snapshot.tasks_of(service.id)) {
    if (has_ended_badly(*task) && (latest == nullptr || task->status.timestamp > latest->status.timestamp))
      latest = task.get();
  }
  return latest;
}

// Such as "web.2 on n3: task: non-zero exit (1)".
std::string describe_task(const Snapshot& snapshot, const Task& task) {
  const Node* node = snapshot.find(task.node);
  const std::string& error = shown_error(snapshot, task);
  return fmt::format(
      "{}{}{}: {}", snapshot.task_template_of(task).service_name, task.slot != 0 ? fmt::format(".{}", task.slot) : "",
      node != nullptr ? " on " + node->description.hostname : "", error.empty() ? to_string(task.status.state) : error);
}

class RolloutJudge {
 public:
  explicit RolloutJudge(OrchestratorPass& pass) : pass_(pass), service_(pass.service), now_(pass.context.now) {}

  Rollout judge() {
    if (service_.job_status) return judge_job();
    if (!service_.rollback_cause.empty()) {
      Rollout rollout = failure(service_.rollback_cause);
      if (is_rolling(service_)) rollout.state = RolloutState::failing;
      return rollout;
    }
    if (is_paused(service_)) return failure(service_.update_status->message);
    if (auto failed = find_failure()) return *failed;

    const std::uint64_t desired = desired_tasks();
    const auto is_slot_up = [this](const auto& entry) { return is_up(entry.second); };
    const std::uint64_t up = std::ranges::count_if(pass_.slots(), is_slot_up);
    const auto is_slot_running = [](const auto& entry) {
      return entry.second.head != nullptr && is_serving(*entry.second.head);
    };
    const bool has_exited = std::cmp_less(std::ranges::count_if(pass_.slots(), is_slot_running), up);
    std::string share =
        fmt::format("{}/{} running{}", std::min(up, desired), desired, has_exited ? " or completed" : "");
    if (desired == 0 && !service_.spec.mode.replicated) share += ", because no node suits it";
    if (up < desired) return under_way(share);
    return {service_.spec.name, is_settled() ? RolloutState::done : RolloutState::under_way,
            is_settled() ? share : share + ", and being watched"};
  }

 private:
  Rollout judge_job() {
    const RunProgress progress = progress_of_run(pass_);
    const std::string share = fmt::format("{}/{} completed", progress.completed, progress.total);
    if (service_.has_restored_spec) return {service_.spec.name, RolloutState::done, "not run again"};
    if (service_.schedule && service_.schedule->is_queued) return under_way(share + ", and another run is queued");
    if (auto failed = find_failure()) return *failed;
    if (progress.is_complete()) return {service_.spec.name, RolloutState::done, share};
    return is_between_runs(service_) ? Rollout{service_.spec.name, RolloutState::done, "scheduled"} : under_way(share);
  }

  // A global service's slot counts only while its node can take the task.
  bool counts(const Slot& slot) const {
    const Node* node = pass_.snapshot.find(slot.key.node);
    return slot.filled && (slot.key.node.empty() || (pass_.covers(node) && node->status.state == NodeState::ready));
  }

  std::uint64_t desired_tasks() const {
    if (service_.spec.mode.replicated) return service_.spec.mode.replicated->replicas;
    return std::ranges::count_if(pass_.snapshot.all<Node>(), [this](const auto& entry) {
      return entry.second->status.state == NodeState::ready && pass_.covers(entry.second.get());
    });
  }

  // A task that is meant to exit, once or after each restart delay, has done its part when it has succeeded.
  bool is_up(const Slot& slot) {
    if (!counts(slot) || slot.outdated) return false;
    if (slot.head == nullptr) return slot.tasks.front()->status.state == TaskState::complete;
    const bool has_succeeded = slot.head->origin == TaskOrigin::restart && slot.head->failures == 0 &&
                               slot.tasks.size() > 1 && slot.tasks[1]->status.state == TaskState::complete;
    return is_serving(*slot.head) || has_succeeded;
  }

  // A task without a health check runs from its first moment, even if it crashes in the next.
  bool is_settled() const {
    const Duration monitor = update_config_of(service_).monitor;
    const auto is_new = [&](const auto& entry) {
      const Task* head = entry.second.head;
      return head != nullptr && head->running_since && now_ < *head->running_since + monitor;
    };
    const auto still_serves = [](const Service* generation) {
      return is_replaced(*generation) && !generation->is_retired;
    };
    return !is_rolling(service_) && std::ranges::none_of(pass_.slots(), is_new) &&
           std::ranges::none_of(pass_.snapshot.generations_of(service_), still_serves);
  }

  std::optional<Rollout> find_failure() {
    for (const auto& [key, slot] : pass_.slots()) {
      if (!counts(slot) || slot.outdated) continue;
      if (auto failed = failure_of(slot)) return failed;
    }
    return std::nullopt;
  }

  // An update that pauses or rolls back on a failure decides that itself.
  std::optional<Rollout> failure_of(const Slot& slot) {
    const Task* head = slot.head;
    if (head != nullptr && head->reason == TaskReason::waiting_for_dependency) {
      if (std::exchange(has_checked_dependencies_, true)) return std::nullopt;
      const auto unmet = find_unmet_dependency(pass_.snapshot, service_);
      return unmet && unmet->needs_operator ? std::optional{stuck(*head)} : std::nullopt;
    }
    if (is_rolling(service_) && update_config_of(service_).failure_action != FailureAction::proceed)
      return std::nullopt;
    if (head == nullptr) {
      const bool has_succeeded =
          slot.tasks.front()->status.state == TaskState::complete || !slot.tasks.front()->restarts_exhausted;
      return has_succeeded ? std::nullopt : std::optional{failure("a task has failed, and is not tried again")};
    }
    const bool is_unprepared = head->status.state < TaskState::ready || head->status.state == TaskState::rejected;
    if (head->rejection_rounds > 1 && is_unprepared) return failure("every node has rejected its task");
    if (finds_no_place(*head) && now_ - head->reason_since >= rollout_grace) return stuck(*head);
    const Timestamp began =
        std::max(service_.meta.updated_at, service_.job_status.value_or(JobStatus{}).last_execution);
    const bool is_looping = !is_serving(*head) && crash_loop_length(slot, now_) >= failures_of_failed_rollout;
    if (is_looping && now_ - began >= rollout_grace) return failure("its tasks keep ending");
    return std::nullopt;
  }

  Rollout failure(std::string message) const {
    const Task* task = latest_failed_task(pass_.snapshot, service_);
    if (task == nullptr) return {service_.spec.name, RolloutState::failed, std::move(message)};
    return {service_.spec.name, RolloutState::failed,
            fmt::format("{} ({})", message, describe_task(pass_.snapshot, *task)), task->id};
  }

  Rollout stuck(const Task& task) const {
    return {service_.spec.name, RolloutState::failed, describe_task(pass_.snapshot, task)};
  }

  // Names the first task that is on its way.
  Rollout under_way(std::string message) const {
    for (const auto& [key, slot] : pass_.slots()) {
      if (!counts(slot) || slot.outdated || slot.head == nullptr || is_serving(*slot.head)) continue;
      message += fmt::format(" ({})", describe_task(pass_.snapshot, *slot.head));
      break;
    }
    return {service_.spec.name, RolloutState::under_way, std::move(message)};
  }

  OrchestratorPass& pass_;
  const Service& service_;
  Timestamp now_;
  bool has_checked_dependencies_ = false;
};

}  // namespace

Rollout rollout_of(const Snapshot& snapshot, const Service& service, Timestamp now) {
  const Context context{.now = now};
  Decision unused;
  OrchestratorPass pass{snapshot, service, context, unused};
  return RolloutJudge{pass}.judge();
}

}  // namespace shoal::plan
