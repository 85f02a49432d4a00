#include "plan/orchestrator/orchestrate.hpp"

#include "plan/allocator/ipam.hpp"
#include "plan/orchestrator/job_runs.hpp"
#include "plan/orchestrator/rebalance.hpp"
#include "plan/replace/handover.hpp"
#include "plan/scheduler/exclusive_resources.hpp"
#include "plan/scheduler/volume_affinity.hpp"

namespace shoal::plan {
namespace {

constexpr Duration orphan_after = 24h;

// A task that should stop, on a node that is down and cannot confirm it, is marked as abandoned at once. It is
// orphaned, which frees its addresses, only when the node has been removed or has been down for a day.
void orphan_tasks(const Snapshot& snapshot, const ServiceId& service, const Context& context, Decision& decision) {
  for (const auto& [id, task] : snapshot.tasks_of(service)) {
    if (decision.is_full()) return;
    if (!occupies_node(*task) || is_wanted(task->desired)) continue;
    const Node* node = snapshot.find(task->node);
    if (node != nullptr && node->status.state != NodeState::down) continue;
    const bool may_return = node != nullptr && context.now < node->state_since + orphan_after;
    if (may_return) decision.revisit_at(node->state_since + orphan_after);
    if (may_return && task->is_abandoned) continue;
    Task lost = *task;
    lost.is_abandoned = true;
    if (!may_return) advance(lost, TaskState::orphaned, "its node is gone", context);
    put_edited(decision.batch, std::move(lost), snapshot, context);
  }
}

void orphan(OrchestratorPass& pass) { orphan_tasks(pass.snapshot, pass.service.id, pass.context, pass.decision); }

void note_affinities(OrchestratorPass& pass) {
  for (const auto& [key, slot] : pass.slots()) {
    if (pass.decision.is_full()) return;
    // A release is for the service that has the name, and its predecessor runs on meanwhile.
    if (slot.head != nullptr && !is_replaced(pass.service))
      end_unused_release(pass.decision.batch, *slot.head, pass.snapshot);
    const auto last =
        std::ranges::find_if(slot.tasks, [&](const Task* task) { return leaves_data(pass.snapshot, *task); });
    if (last != slot.tasks.end()) note_affinity(pass.decision.batch, **last, pass.snapshot, pass.context);
  }
}

void complete_virtual_ips(OrchestratorPass& pass) {
  auto chosen = choose_virtual_ips(pass.snapshot, pass.service);
  if (chosen == pass.service.virtual_ips) return;
  Service service = pass.service;
  service.virtual_ips = std::move(chosen);
  pass.decision.batch.put(std::move(service));
}

// How many tasks older than its newest a slot keeps. Restart attempts are counted from them.
std::uint64_t history_depth(const OrchestratorPass& pass) {
  const auto& policy = pass.service.spec.task.restart_policy;
  if (policy && policy->max_attempts > 0) return policy->max_attempts;
  const std::int64_t limit = pass.snapshot.cluster().spec.orchestration.task_history_limit.value_or(-1);
  const std::uint64_t asked = limit < 0 ? UINT64_MAX : static_cast<std::uint64_t>(std::max<std::int64_t>(limit, 1) - 1);
  // History takes as much memory as live tasks do, so all slots together keep a bounded number, though each keeps one.
  constexpr std::uint64_t max_cluster_history = 150'000;
  const std::uint64_t slots = pass.snapshot.service_totals().tasks_on(pass.snapshot.all<Node>().size());
  return std::min(asked, max_cluster_history / std::clamp<std::uint64_t>(slots, 1, max_cluster_history));
}

// The latest of the slot's tasks that ran and has ended, or null. Its logs must outlast the rejections of newer tasks.
const Task* last_task_with_logs(const Slot& slot) {
  const auto last = std::ranges::find_if(
      slot.tasks, [](const Task* task) { return task->running_since && is_terminal(task->status.state); });
  return last != slot.tasks.end() ? *last : nullptr;
}

void trim_history(OrchestratorPass& pass) {
  const std::uint64_t depth = history_depth(pass);
  for (const auto& [key, slot] : pass.slots()) {
    if (pass.decision.is_full()) return;
    const bool abandoned = !key.node.empty() && pass.snapshot.find(key.node) == nullptr;
    const Task* spared = depth > 0 && slot.tasks.size() > depth ? last_task_with_logs(slot) : nullptr;
    for (std::size_t age = 0; age < slot.tasks.size(); ++age) {
      const Task& task = *slot.tasks[age];
      const bool closes_slot = age == 0 && task.restarts_exhausted;
      const bool is_too_old = age > depth && &task != spared;
      const bool expendable = abandoned || is_too_old || (task.status.state == TaskState::orphaned && !closes_slot);
      // Without its task that succeeded, a job's slot would be run again.
      const bool is_result =
          !abandoned && task.job_iteration && task.status.state == TaskState::complete && pass.is_current(task);
      if (expendable && !is_result && is_terminal(task.status.state)) pass.decision.batch.erase(task.id);
    }
  }
}

using Step = void (*)(OrchestratorPass&);

// A replaced service must not recreate the tasks that were stopped to free a host port or a volume for its successor.
void scale_unless_displaced(OrchestratorPass& pass) {
  if (!needs_exclusive_use(make_task_template(pass.service))) scale(pass);
}

std::vector<Step> steps_for(const Service& service) {
  if (service.is_retired) return {remove_standbys, orphan, wind_down};
  if (is_replaced(service))
    return {remove_standbys,        complete_virtual_ips, note_affinities, restart_tasks, stop_predecessors,
            scale_unless_displaced, drain_tasks,          orphan,          trim_history};
  return {remove_standbys, complete_virtual_ips, note_affinities, restart_tasks,
          rebalance,       stop_predecessors,    follow_schedule, scale,
          drain_tasks,     rolling_update,       take_over,       orphan,
          trim_history};
}

}  // namespace

Decision orchestrate(const Snapshot& snapshot, const ServiceId& id, const Context& context) {
  Decision decision;
  if (const Service* service = snapshot.find(id)) {
    OrchestratorPass pass{snapshot, *service, context, decision};
    for (const Step step : steps_for(*service)) {
      if (decision.batch.empty()) step(pass);
    }
    return decision;
  }
  for (const auto& [task_id, task] : snapshot.tasks_of(id)) {
    if (decision.is_full()) break;
    if (task->desired != TaskState::remove) stop_task(decision.batch, *task, TaskState::remove, snapshot, context);
  }
  if (decision.batch.empty()) orphan_tasks(snapshot, id, context, decision);
  return decision;
}

}  // namespace shoal::plan
