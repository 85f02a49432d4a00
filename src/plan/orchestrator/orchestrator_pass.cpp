#include "plan/orchestrator/orchestrator_pass.hpp"

#include "plan/allocator/address_forwards.hpp"
#include "plan/orchestrator/orchestrate.hpp"
#include "plan/scheduler/exclusive_resources.hpp"
#include "plan/scheduler/filters.hpp"

namespace shoal::plan {
namespace {

// Swarm declares a silent node down after this long. It must be less than the time that an update gives a task to find
// a node.
constexpr Duration max_awaited_silence = 15s;

bool is_finished_job(const Task& task) { return task.job_iteration && task.status.state == TaskState::complete; }

// The service's tasks that belong to a slot, in the order of the slots, and newest first within each. Sorting them is
// several times faster than finding each one's slot in a large map.
std::vector<std::pair<std::uint64_t, const Task*>> tasks_by_slot(const Snapshot& snapshot, const Service& service) {
  std::vector<std::pair<std::uint64_t, const Task*>> tasks;
  tasks.reserve(snapshot.tasks_of(service.id).size());
  for (const auto& [id, task] : snapshot.tasks_of(service.id)) {
    if (task->desired != TaskState::remove) tasks.emplace_back(task->slot, task.get());
  }
  std::ranges::sort(tasks, [by_node = is_global(service)](const auto& one, const auto& other) {
    if (one.first != other.first) return one.first < other.first;
    if (by_node && one.second->node != other.second->node) return one.second->node < other.second->node;
    return one.second->created_revision > other.second->created_revision;
  });
  return tasks;
}

}  // namespace

SlotKey slot_of(const Service& service, const Task& task) {
  return {task.slot, is_global(service) ? task.node : NodeId{}};
}

bool is_active(const Task& task) { return is_wanted(task.desired) && !is_finished_job(task); }

OrchestratorPass::OrchestratorPass(const Snapshot& state, const Service& subject, const Context& moment,
                                   Decision& outcome)
    : snapshot(state),
      service(subject),
      context(moment),
      decision(outcome),
      is_outdated_(state, subject),
      selector_(subject.spec.task.placement),
      host_options_(host_options_of(subject.spec.labels)) {
  for (const auto& [number, task] : tasks_by_slot(snapshot, service)) {
    if (task->is_standby) {
      standbys_.emplace(slot_of(service, *task), task);
    } else {
      slots_.try_emplace(slots_.end(), slot_of(service, *task))->second.tasks.push_back(task);
    }
  }
  for (auto& [key, slot] : slots_) {
    slot.key = key;
    assess(slot);
  }
  ignores_equipment_ = is_global(service) && has_only_unsupported_nodes();
}

void OrchestratorPass::assess(Slot& slot) {
  for (const Task* task : slot.tasks) {
    if (!is_active(*task)) continue;
    if (slot.head == nullptr || (!is_current(*slot.head) && is_current(*task))) slot.head = task;
  }
  for (const Task* task : slot.tasks) {
    if (slot.predecessor == nullptr && task != slot.head && is_serving(*task) && !is_lost(*task))
      slot.predecessor = task;
  }
  const Task& newest = *slot.tasks.front();
  const bool closed = newest.restarts_exhausted || std::ranges::any_of(slot.tasks, [&](const Task* task) {
                        return is_finished_job(*task) && task->job_iteration == newest.job_iteration;
                      });
  const bool current = (slot.head != nullptr && is_current(*slot.head)) || (closed && is_current(newest));
  slot.filled = service.job_status ? current : slot.head != nullptr || closed;
  slot.outdated = slot.filled && !current;
}

bool OrchestratorPass::is_current(const Task& task) {
  return service.job_status ? task.job_iteration == service.job_status->iteration : !is_outdated_(task);
}

// A platform or a device that no node has would take a global service off all nodes at once. Its update is tried
// instead, and fails while the old tasks go on serving.
bool OrchestratorPass::has_only_unsupported_nodes() const {
  const auto is_admitted = [this](const auto& entry) {
    return selector_.meets_constraints(*entry.second) && is_equipped(*entry.second);
  };
  const auto serves = [](const auto& entry) { return is_serving(*entry.second); };
  return std::ranges::none_of(snapshot.all<Node>(), is_admitted) &&
         std::ranges::any_of(snapshot.tasks_of(service.id), serves);
}

bool OrchestratorPass::admits(const Node& node) const {
  return selector_.meets_constraints(node) && (!is_global(service) || ignores_equipment_ || is_equipped(node));
}

// A device that the node has not been asked about yet counts as present, so that no task is stopped for it meanwhile.
bool OrchestratorPass::is_equipped(const Node& node) const {
  const auto is_missing = [&node](const Device& device) {
    const auto reported = node.devices.find(device.host_path);
    return reported != node.devices.end() && !reported->second;
  };
  const auto is_node_gpu = [](const GenericResource& unit) { return unit.named && is_gpu(*unit.named); };
  return selector_.supports_platform(node) && std::ranges::none_of(host_options_.devices, is_missing) &&
         (!host_options_.gpus || std::ranges::any_of(node.description.resources.generic, is_node_gpu));
}

bool OrchestratorPass::covers(const Node* node) const {
  return node != nullptr && node->status.state != NodeState::down && node->spec.availability == Availability::active &&
         admits(*node);
}

bool OrchestratorPass::is_out_of_reach(const SlotKey& slot) const {
  const Node* node = slot.node.empty() ? nullptr : snapshot.find(slot.node);
  if (node == nullptr || node->status.state != NodeState::unknown) return false;
  const Timestamp given_up_at = std::max(node->state_since, context.awake_since) + max_awaited_silence;
  if (context.now < given_up_at) decision.revisit_at(given_up_at);
  return context.now >= given_up_at;
}

bool OrchestratorPass::is_lost(const Task& task) const {
  const Node* node = snapshot.find(task.node);
  return !task.node.empty() && (node == nullptr || node->status.state == NodeState::down);
}

bool OrchestratorPass::must_leave(const Task& task) {
  if (task.node.empty()) return false;
  const Node* node = snapshot.find(task.node);
  if (is_lost(task) || node->spec.availability == Availability::drain) return true;
  if (admits(*node)) return false;
  // Where only the spec has changed, a replica is left for the rolling update to move.
  return is_global(service) || !NodeSelector{snapshot.task_template_of(task).spec.placement}.meets_constraints(*node);
}

Task OrchestratorPass::new_task(const SlotKey& slot, TaskOrigin origin, const Task* predecessor) {
  Task task{.id = {context.mint_id()},
            .meta = new_meta(snapshot, context),
            .service = service.id,
            .task_template = current_task_template(),
            .slot = slot.number,
            .node = slot.node,
            .desired = TaskState::ready,
            .created_revision = next_revision(snapshot),
            .origin = origin,
            .start_after = context.now};
  if (service.job_status) task.job_iteration = service.job_status->iteration;
  if (predecessor != nullptr) {
    task.predecessor = predecessor->id;
    task.stops_first = stops_first(*predecessor);
  }
  advance(task, TaskState::created, "created", context);
  return task;
}

// The user did not ask for the update that moves a task off a replaced network, so that update is start-first where
// possible, and costs no downtime. Two tasks of a job's slot never run at once.
bool OrchestratorPass::stops_first(const Task& predecessor) const {
  if (service.job_status) return true;
  if (update_config_of(service).order == UpdateOrder::start_first) return false;
  if (needs_exclusive_use(snapshot.task_template_of(predecessor))) return true;
  return std::ranges::none_of(predecessor.interfaces, [this](const Interface& interface) {
    const Network* network = snapshot.find(interface.network);
    return network != nullptr && is_deleted(*network);
  });
}

bool OrchestratorPass::may_get_older_leader() {
  if (!has_older_manager_) has_older_manager_ = has_older_manager(snapshot);
  return *has_older_manager_;
}

// An older manager that took the lead would start the successor beside its predecessor, on the same volume or port.
bool OrchestratorPass::must_stop_at_once(const Task& predecessor) {
  const std::vector<Mount>& mounts = snapshot.task_template_of(predecessor).spec.container.mounts;
  return may_get_older_leader() && stops_first(predecessor) &&
         (!predecessor.host_ports.empty() || std::ranges::any_of(mounts, is_lasting_volume) ||
          std::ranges::any_of(mounts, is_lasting_bind));
}

// Its waits and deadlines count from now, as those of a new task would.
Task OrchestratorPass::promote(Task standby, const Task& predecessor, TaskOrigin origin) const {
  standby.is_standby = false;
  standby.origin = origin;
  standby.created_revision = next_revision(snapshot);
  standby.stops_first = stops_first(predecessor);
  standby.status.timestamp = context.now;
  return standby;
}

void OrchestratorPass::replace(const Slot& slot, TaskOrigin origin) {
  const Task* serving = slot.head != nullptr && is_serving(*slot.head) ? slot.head : slot.predecessor;
  const auto standby = standbys_.find(slot.key);
  Task successor =
      standby != standbys_.end() ? promote(*standby->second, *serving, origin) : new_task(slot.key, origin, serving);
  successor.slot_was_unplaced = serving == nullptr && slot.head != nullptr && finds_no_place(*slot.head);
  decision.batch.put(std::move(successor));
  for (const Task* task : slot.tasks) {
    if (is_active(*task) && (task != serving || must_stop_at_once(*task))) stop(*task);
  }
}

void OrchestratorPass::stop(Task task, TaskState desired) {
  leave_forwards(decision.batch, service, task, snapshot, context);
  stop_task(decision.batch, std::move(task), desired, snapshot, context);
}

const TaskTemplateId& OrchestratorPass::current_task_template() {
  if (!task_template_.empty()) return task_template_;
  TaskTemplate wanted = make_task_template(service);
  std::set<TaskTemplateId> tried;
  for (const auto& [id, task] : snapshot.tasks_of(service.id)) {
    if (!tried.insert(task->task_template).second) continue;
    wanted.id = task->task_template;
    if (wanted == snapshot.task_template_of(*task)) return task_template_ = wanted.id;
  }
  task_template_ = wanted.id = {context.mint_id()};
  decision.batch.put(std::move(wanted));
  return task_template_;
}

void stop_task(Batch& batch, Task task, TaskState desired, const Snapshot& snapshot, const Context& context) {
  if (!is_assigned(task)) return batch.erase(task.id);
  if (is_live(task)) {
    task.barrier_revision = next_revision(snapshot);
    task.stop_requested_at = context.now;
  }
  if (std::exchange(task.blocked, false)) task.status.error.clear();
  set_reason(task, TaskReason::none, context.now);
  task.desired = desired;
  put_edited(batch, std::move(task), snapshot, context);
}

}  // namespace shoal::plan
