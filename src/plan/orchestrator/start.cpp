#include "plan/orchestrator/start.hpp"

#include "plan/nodes/leadership.hpp"
#include "plan/orchestrator/orchestrate.hpp"
#include "plan/replace/handover.hpp"
#include "plan/scheduler/exclusive_resources.hpp"

namespace shoal::plan {
namespace {

// How long a task may take to stop, on top of its grace period, before its slot's next task starts anyway.
constexpr Duration predecessor_timeout = 1min;
// An ordinary stop-first update shows no text for a wait that is shorter than this.
constexpr Duration quiet_wait = 15s;

ExclusiveResources held_by_stopping_tasks(const Snapshot& snapshot, const NodeId& node) {
  ExclusiveResources held{snapshot, *snapshot.find(node)};
  for (const TaskId& id : snapshot.load_on(node).stopping) held.add(*snapshot.find(id));
  // In a busy cluster, the tasks of a removed service may be told to stop only some rounds later.
  const auto is_removed = [&](const auto& replicas) { return snapshot.find(replicas.first) == nullptr; };
  if (std::ranges::none_of(snapshot.load_on(node).replicas, is_removed)) return held;
  for (const auto& [id, task] : snapshot.tasks_on(node)) {
    if (occupies_node(*task) && snapshot.find(task->service) == nullptr) held.add(*task);
  }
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

struct StoppingTask {
  const Task* task = nullptr;
  Timestamp awaited_until;
};
using VacatedSlots = std::map<std::pair<ServiceId, SlotKey>, StoppingTask>;

// The grace period begins when the node hears of the stop, which may be only once it has reconnected.
Timestamp stop_deadline(const Snapshot& snapshot, const Task& task, const Node& node, const Context& context) {
  Timestamp since = task.stop_requested_at != Timestamp{} ? task.stop_requested_at : task.meta.updated_at;
  since = std::max(since, context.awake_since);
  if (node.status.state == NodeState::ready) since = std::max(since, node.state_since);
  return since + grace_period_of(snapshot, task) + predecessor_timeout;
}

// The slots whose previous task is still stopping. Tasks on a node that is down are not waited for, because it will not
// report. Nor is a task that an unresponsive node never started.
VacatedSlots slots_being_vacated(const Snapshot& snapshot, const Context& context) {
  VacatedSlots slots;
  for (const auto& [node_id, node] : snapshot.all<Node>()) {
    if (node->status.state == NodeState::down) continue;
    for (const TaskId& id : snapshot.load_on(node_id).stopping) {
      const Task& task = *snapshot.find(id);
      if (node->status.state != NodeState::ready && task.status.state < TaskState::starting) continue;
      const Service* service = task.desired == TaskState::shutdown ? snapshot.find(task.service) : nullptr;
      if (service == nullptr) continue;
      const Timestamp deadline = stop_deadline(snapshot, task, *node, context);
      if (context.now >= deadline) continue;
      StoppingTask& last = slots[{service->id, slot_of(*service, task)}];
      if (deadline > last.awaited_until) last = {&task, deadline};
    }
  }
  return slots;
}

std::string describe_what_is_held(const Snapshot& snapshot, const Task& task, const Task& predecessor) {
  for (const PortConfig& port : task.host_ports) {
    if (task.node == predecessor.node && std::ranges::count(predecessor.host_ports, key_of(port), key_of) > 0)
      return fmt::format("host port {}/{}", port.published, port.protocol);
  }
  const TaskSpec& spec = snapshot.task_template_of(task).spec;
  const std::uint64_t limit = spec.placement ? spec.placement->max_replicas : 0;
  const bool is_at_limit =
      limit > 0 && std::cmp_greater_equal(snapshot.load_on(task.node).replicas_of(task.service), limit);
  return is_at_limit ? "the place under max replicas per node" : "the reservation or the address";
}

Hold wait_for_predecessor(const Snapshot& snapshot, const Task& task, const Task& predecessor, const Context& context,
                          Decision& decision) {
  Hold hold{.reason = TaskReason::waiting_for_predecessor};
  const std::string name = task_name(predecessor, snapshot.task_template_of(predecessor));
  if (is_live(predecessor) && task.origin != TaskOrigin::move && is_held_by_pause(*snapshot.find(task.service), task)) {
    hold.text = fmt::format("the update is paused, so task {} keeps running", name);
  } else if (task.is_displacing) {
    hold.text =
        fmt::format("start-first is not possible: task {} holds {} that this task needs, so it is stopped first", name,
                    describe_what_is_held(snapshot, task, predecessor));
  } else if (task.status.state == TaskState::ready && context.now < task.status.timestamp + quiet_wait) {
    decision.revisit_at(task.status.timestamp + quiet_wait);
  } else if (task.status.state == TaskState::ready) {
    hold.text = fmt::format("waiting for task {} to stop", name);
  }
  return hold;
}

// The back-off after a rejection only paces the attempts. It is over once a node has prepared the task.
void end_rejection_back_off(const Snapshot& snapshot, Task& task, Timestamp now) {
  const auto& policy = snapshot.task_template_of(task).spec.restart_policy;
  if (task.rejection_rounds > 0 && task.status.state == TaskState::ready && !(policy && policy->delay))
    task.start_after = std::min(task.start_after, now);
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

// After a recovery, a task's address may belong to a container that the recovered state does not know.
class StrayAddresses {
 public:
  explicit StrayAddresses(const Snapshot& snapshot) : missing_report_(why_allocation_waits(snapshot)) {
    for (const auto& [id, node] : snapshot.all<Node>()) {
      if (node->fenced) continue;
      for (const Ipv4 address : node->strays) holders_.emplace(address, node.get());
    }
  }

  Hold hold_for(const Task& task) const {
    if (task.interfaces.empty() || task.status.state >= TaskState::starting) return {};
    if (missing_report_) return {TaskReason::waiting_for_task, *missing_report_};
    for (const Interface& interface : task.interfaces) {
      const auto holder = holders_.find(interface.address.address);
      if (holder == holders_.end()) continue;
      return {
          TaskReason::waiting_for_task,
          fmt::format("waiting for node {} to remove a container from before the recovery, which has the address {}",
                      holder->second->description.hostname, holder->first)};
    }
    return {};
  }

 private:
  std::optional<std::string> missing_report_;
  std::map<Ipv4, const Node*> holders_;
};

void record_hold(Task& task, const Hold& hold, Timestamp now) {
  // Until a task is assigned, the allocator's or the scheduler's reason is the one that matters.
  if (!is_assigned(task)) return;
  set_reason(task, hold.reason, now);
  // An error from the node says more than the hold's text, so it stays.
  if (has_node_error(task)) return;
  task.status.error = hold.text;
  task.blocked = hold.reason != TaskReason::none;
}

class Starter {
 public:
  Starter(const Snapshot& snapshot, const Context& context)
      : snapshot_(snapshot), context_(context), vacating_(slots_being_vacated(snapshot, context)), strays_(snapshot) {}

  void consider(const Task& held) {
    // Only the scheduler's choice shows what such a task has to wait for.
    if (!is_assigned(held) &&
        (needs_exclusive_use(snapshot_.task_template_of(held)) || live_predecessor_of(snapshot_, held) != nullptr))
      return;
    Task task = held;
    end_rejection_back_off(snapshot_, task, context_.now);
    const Hold hold = find_hold(task);
    record_hold(task, hold, context_.now);
    if (context_.now < task.start_after) {
      decision_.revisit_at(task.start_after);
    } else if (hold.reason == TaskReason::none) {
      task.desired = task.job_iteration ? TaskState::complete : TaskState::running;
    }
    if (task != held) put_edited(decision_.batch, std::move(task), snapshot_, context_);
  }

  Decision finish() { return std::move(decision_); }

 private:
  Hold find_hold(const Task& task) {
    if (task.crashes > 1 && task.rejection_rounds == 0 && context_.now < task.start_after)
      return {TaskReason::backing_off, explain_back_off(task)};
    if (Hold hold = strays_.hold_for(task); hold.reason != TaskReason::none) return hold;
    const Task* predecessor = snapshot_.find(task.predecessor);
    // A job's task that has succeeded is never told to stop. The orchestrator removes its successor.
    if (predecessor != nullptr && starts_after_predecessor(task) && is_wanted(predecessor->desired))
      return wait_for_predecessor(snapshot_, task, *predecessor, context_, decision_);

    const Service& service = *snapshot_.find(task.service);
    const auto vacated = vacating_.find({service.id, slot_of(service, task)});
    const bool is_vacating = vacated != vacating_.end();
    if (is_vacating) decision_.revisit_at(vacated->second.awaited_until);
    if (needs_exclusive_use(snapshot_.task_template_of(task)) && !(is_vacating && task.is_displacing)) {
      Hold hold = wait_for_exclusive_use(snapshot_, task, service, stopping_);
      if (hold.reason != TaskReason::none) return hold;
    }
    return is_vacating ? wait_for_predecessor(snapshot_, task, *vacated->second.task, context_, decision_) : Hold{};
  }

  const Snapshot& snapshot_;
  const Context& context_;
  const VacatedSlots vacating_;
  const StrayAddresses strays_;
  std::map<NodeId, ExclusiveResources> stopping_;
  Decision decision_;
};

}  // namespace

Decision start_tasks(const Snapshot& snapshot, const std::set<TaskId>& tasks, const Context& context) {
  if (tasks.empty()) return {};
  Starter starter{snapshot, context};
  for (const TaskId& id : tasks) starter.consider(*snapshot.find(id));
  return starter.finish();
}

}  // namespace shoal::plan
