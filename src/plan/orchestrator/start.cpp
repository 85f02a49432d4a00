#include "plan/orchestrator/start.hpp"

#include "plan/orchestrator/orchestrate.hpp"
#include "plan/replace/handover.hpp"
#include "plan/scheduler/exclusive_resources.hpp"

namespace shoal::plan {
namespace {

constexpr Duration predecessor_timeout = 1min;

ExclusiveResources held_by_stopping_tasks(const Snapshot& snapshot, const NodeId& node) {
  ExclusiveResources held{snapshot, *snapshot.find(node)};
  for (const TaskId& id : snapshot.load_on(node).stopping) held.add(*snapshot.find(id));
  return held;
}

// If two conflicting tasks both wait to start, that of the older service starts first, and is stopped for the newer one
// when the handover gets to it.
ExclusiveResources held_by_conflicting_tasks(const Snapshot& snapshot, const Task& task, const Service& service) {
  ExclusiveResources held{snapshot, *snapshot.find(task.node)};
  for (const Task* conflict : conflicting_tasks(snapshot, task)) {
    const Service& other = *snapshot.find(conflict->service);
    const bool is_older =
        is_replaced(other) && (!is_replaced(service) || other.replacement.ended < service.replacement.ended);
    if (is_older || conflict->desired != TaskState::ready) held.add(*conflict);
  }
  return held;
}

// The slots whose previous task is still stopping. Tasks on a node that is down are not waited for, because it will not
// report. Nor is a task that an unresponsive node never started.
std::set<std::pair<ServiceId, SlotKey>> slots_being_vacated(const Snapshot& snapshot) {
  std::set<std::pair<ServiceId, SlotKey>> slots;
  for (const auto& [node_id, node] : snapshot.all<Node>()) {
    if (node->status.state == NodeState::down) continue;
    for (const TaskId& id : snapshot.load_on(node_id).stopping) {
      const Task& task = *snapshot.find(id);
      if (node->status.state != NodeState::ready && task.status.state < TaskState::starting) continue;
      const Service* service = task.desired == TaskState::shutdown ? snapshot.find(task.service) : nullptr;
      if (service != nullptr) slots.emplace(service->id, slot_of(*service, task));
    }
  }
  return slots;
}

std::string explain_back_off(const Task& task) {
  return fmt::format("backing off for {} after {} crashes in a row; see `docker service logs`, or set a restart delay",
                     format_duration(task.start_after - task.meta.created_at), task.crashes);
}

// `stopping` caches what the stopping tasks of each node hold.
Hold wait_for_exclusive_use(const Snapshot& snapshot, const Task& task, const Service& service,
                            std::map<NodeId, ExclusiveResources>& stopping) {
  if (!stopping.contains(task.node)) stopping.emplace(task.node, held_by_stopping_tasks(snapshot, task.node));
  const bool overlaps = update_config_of(service).order == UpdateOrder::start_first;
  auto conflict = stopping.at(task.node).describe_conflict(task, overlaps);
  if (!conflict) conflict = held_by_conflicting_tasks(snapshot, task, service).describe_conflict(task, false);
  if (!conflict) return {};
  return {TaskReason::waiting_for_task, std::move(*conflict)};
}

void record_hold(Task& task, const Hold& hold, Timestamp now) {
  // Until a task is assigned, the allocator's or the scheduler's reason is the one that matters.
  if (!is_assigned(task)) return;
  set_reason(task, hold.reason, now);
  // An error from the node says more than the hold's text, so it stays.
  if (has_node_error(task)) return;
  task.status.error = hold.text;
  task.blocked = hold.reason != TaskReason::none;
}

}  // namespace

Decision start_tasks(const Snapshot& snapshot, const std::set<TaskId>& tasks, const Context& context) {
  Decision decision;
  if (tasks.empty()) return decision;
  const auto vacating = slots_being_vacated(snapshot);
  std::map<NodeId, ExclusiveResources> stopping;
  for (const TaskId& id : tasks) {
    const Task& held = *snapshot.find(id);
    const Service& service = *snapshot.find(held.service);
    Hold hold;
    if (needs_exclusive_use(snapshot.task_template_of(held))) {
      if (!is_assigned(held)) continue;
      hold = wait_for_exclusive_use(snapshot, held, service, stopping);
    }
    if (held.crashes > 1 && context.now < held.start_after) hold = {TaskReason::backing_off, explain_back_off(held)};
    Timestamp earliest = held.start_after;
    if (vacating.contains({service.id, slot_of(service, held)})) earliest += predecessor_timeout;

    Task task = held;
    record_hold(task, hold, context.now);
    if (context.now < earliest) {
      decision.revisit_at(earliest);
    } else if (hold.reason == TaskReason::none) {
      task.desired = task.job_iteration ? TaskState::complete : TaskState::running;
    }
    if (task != held) put_edited(decision.batch, std::move(task), snapshot, context);
  }
  return decision;
}

}  // namespace shoal::plan
