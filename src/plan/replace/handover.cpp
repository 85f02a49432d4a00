#include "plan/replace/handover.hpp"

#include "plan/allocator/address_forwards.hpp"
#include "plan/orchestrator/orchestrate.hpp"
#include "plan/replace/generations.hpp"
#include "plan/scheduler/exclusive_resources.hpp"

namespace shoal::plan {
namespace {

// How long a service that a retried create has replaced stays stored. The client may know its ID after all, and its
// request to delete it must not fail.
constexpr Duration repeated_service_retention = 10min;

// A task without a health check is running from its first moment, even if it crashes in the next.
bool is_steady(OrchestratorPass& pass, const Task* task) {
  if (task == nullptr || !is_serving(*task) || !task->running_since) return false;
  const Timestamp proven = *task->running_since + update_config_of(pass.service).monitor;
  if (pass.context.now < proven) pass.decision.revisit_at(proven);
  return pass.context.now >= proven;
}

bool is_healthy(OrchestratorPass& pass) {
  const ServiceMode& mode = pass.service.spec.mode;
  if (is_job(mode)) return true;
  std::uint64_t filled = 0;
  std::uint64_t steady = 0;
  for (const auto& [key, slot] : pass.slots()) {
    filled += slot.filled ? 1 : 0;
    steady += is_steady(pass, slot.head) ? 1 : 0;
  }
  return steady >= (mode.replicated ? mode.replicated->replicas : std::max<std::uint64_t>(filled, 1));
}

template <class Test>
bool any_port_shared(const std::vector<PortConfig>& ours, const std::vector<PortConfig>& theirs, Test counts) {
  std::map<PortKey, PublishMode> modes;
  for (const PortConfig& port : theirs) modes.emplace(key_of(port), port.mode);
  return std::ranges::any_of(ours, [&](const PortConfig& port) {
    const auto found = modes.find(key_of(port));
    return port.published != 0 && found != modes.end() && counts(port.mode, found->second);
  });
}

bool share_host_port(const std::vector<PortConfig>& ours, const std::vector<PortConfig>& theirs) {
  return any_port_shared(ours, theirs,
                         [](PublishMode our, PublishMode their) { return our == PublishMode::host && our == their; });
}

// An ingress port is held on every node, so no task could start beside it.
bool is_blocked_by_ingress_port(const Service& holder, const Service& predecessor) {
  return any_port_shared(holder.ports, predecessor.ports, [](PublishMode our, PublishMode their) {
    return our == PublishMode::host && their == PublishMode::ingress;
  });
}

bool may_share_volume(const TaskTemplate& ours, const TaskTemplate& theirs) {
  return std::ranges::any_of(theirs.spec.container.mounts, [&](const Mount& their) {
    return is_lasting_volume(their) && std::ranges::count(ours.spec.container.mounts, their.source, &Mount::source) > 0;
  });
}

bool conflicts_with(const Snapshot& snapshot, const Task& task, const Task& other) {
  if (share_host_port(task.host_ports, other.host_ports)) return true;
  const Node& node = *snapshot.find(task.node);
  const auto needed = volumes_of(snapshot, task, node);
  return std::ranges::any_of(volumes_of(snapshot, other, node),
                             [&](const auto& volume) { return volume.second && needed.contains(volume.first); });
}

void stop_active_tasks(OrchestratorPass& pass, const ServiceId& service) {
  for (const auto& [id, task] : pass.snapshot.tasks_of(service)) {
    if (pass.decision.is_full()) return;
    if (is_active(*task)) pass.stop(*task);
  }
}

// No task stops before the batch that moves the traffic, so each task's barrier revision covers the move. `wind_down`
// stops those that do not fit into this batch.
void retire(OrchestratorPass& pass, Service predecessor) {
  stop_active_tasks(pass, predecessor.id);
  predecessor.is_retired = true;
  if (predecessor.replacement.was_repeated) predecessor.replacement.is_deleted = true;
  pass.decision.batch.put(std::move(predecessor));
}

// Stops the old tasks that hold host ports or volumes which the new tasks need. As in a rolling update, only
// `parallelism` slots are at risk at a time. An old task stops only once the new one is prepared, and has its image.
void stop_conflicting_tasks(OrchestratorPass& pass) {
  std::uint64_t busy = 0;
  std::vector<std::vector<const Task*>> in_the_way;
  for (const auto& [key, slot] : pass.slots()) {
    if (is_steady(pass, slot.head)) continue;
    if (slot.head == nullptr || !is_assigned(*slot.head)) {
      if (slot.tasks.size() > 1 || slot.head == nullptr) ++busy;  // It has had a task, which failed.
      continue;
    }
    auto conflicts = conflicting_tasks(pass.snapshot, *slot.head);
    if (conflicts.empty()) ++busy;
    if (!conflicts.empty() && slot.head->status.state >= TaskState::ready && is_live(*slot.head))
      in_the_way.push_back(std::move(conflicts));
  }
  const std::uint64_t parallelism = update_config_of(pass.service).parallelism;
  for (const auto& conflicts : in_the_way) {
    if (pass.decision.is_full() || (parallelism != 0 && busy++ >= parallelism)) return;
    for (const Task* conflict : conflicts) {
      leave_forwards(pass.decision.batch, *pass.snapshot.find(conflict->service), *conflict, pass.snapshot,
                     pass.context);
      stop_task(pass.decision.batch, *conflict, TaskState::shutdown, pass.snapshot, pass.context);
    }
  }
}

bool has_active_tasks(const Snapshot& snapshot, const Service& service) {
  return std::ranges::any_of(snapshot.tasks_of(service.id), [](const auto& entry) { return is_active(*entry.second); });
}

}  // namespace

void take_over(OrchestratorPass& pass) {
  std::vector<const Service*> predecessors = pass.snapshot.generations_of(pass.service);
  std::erase_if(predecessors, [](const Service* member) { return !is_replaced(*member) || member->is_retired; });
  if (predecessors.empty()) return;
  const bool is_ready = is_healthy(pass);
  for (const Service* predecessor : predecessors) {
    const bool is_spent = is_deleted(*predecessor) && !has_active_tasks(pass.snapshot, *predecessor);
    if (is_ready || is_spent || is_blocked_by_ingress_port(pass.service, *predecessor)) retire(pass, *predecessor);
  }
  if (pass.decision.batch.empty()) stop_conflicting_tasks(pass);
}

// A retired service stays stored while its tasks stop, so that requests in flight can finish.
void wind_down(OrchestratorPass& pass) {
  stop_active_tasks(pass, pass.service.id);
  if (!pass.decision.batch.empty()) return;
  if (pass.service.replacement.was_repeated) {
    const Timestamp end =
        pass.snapshot.generations_of(pass.service).front()->meta.created_at + repeated_service_retention;
    if (pass.context.now < end) return pass.decision.revisit_at(end);
  }
  const auto is_stopping = [](const auto& entry) {
    return occupies_node(*entry.second) && !entry.second->is_abandoned;
  };
  if (is_deleted(pass.service) && std::ranges::none_of(pass.snapshot.tasks_of(pass.service.id), is_stopping))
    pass.decision.batch.erase(pass.service.id);
}

std::vector<const Task*> conflicting_tasks(const Snapshot& snapshot, const Task& task) {
  std::vector<const Task*> conflicts;
  if (snapshot.find(task.node) == nullptr) return conflicts;
  for (const Service* member : snapshot.generations_of(*snapshot.find(task.service))) {
    if (member->id == task.service) continue;
    for (const auto& [id, other] : snapshot.tasks_of(member->id)) {
      if (other->node == task.node && is_assigned(*other) && is_live(*other) && conflicts_with(snapshot, task, *other))
        conflicts.push_back(other.get());
    }
  }
  return conflicts;
}

std::vector<const Task*> displaced_by(const Snapshot& snapshot, const TaskTemplate& task_template) {
  std::vector<const Task*> displaced;
  const Service& service = *snapshot.find(task_template.service);
  if (is_replaced(service)) return displaced;
  for (const Service* member : snapshot.generations_of(service)) {
    if (member == &service) continue;
    for (const auto& [id, task] : snapshot.tasks_of(member->id)) {
      if (!is_assigned(*task) || !is_live(*task)) continue;
      if (share_host_port(task_template.endpoint.ports, task->host_ports) ||
          may_share_volume(task_template, snapshot.task_template_of(*task))) {
        displaced.push_back(task.get());
      }
    }
  }
  return displaced;
}

Batch delete_service(const Snapshot& snapshot, const Service& service) {
  Batch batch;
  if (is_replaced(service)) {
    // A generation that never got the traffic is erased at once, as long as another predecessor is serving.
    const Service& serving = serving_generation_of(snapshot, service);
    const bool is_spare = !service.is_retired && is_replaced(serving) && &serving != &service;
    Service deleted = service;
    deleted.replacement.was_repeated = false;
    is_spare ? batch.erase(service.id) : keep_as_deleted(batch, std::move(deleted));
    return batch;
  }
  batch.erase(service.id);
  if (const Service* previous = restorable_predecessor_of(snapshot, service)) {
    Service restored = *previous;
    restored.replacement = {};
    restored.is_retired = false;
    batch.put(std::move(restored));
  } else {
    for (const Service* predecessor : predecessors_of(snapshot, service)) batch.erase(predecessor->id);
  }
  return batch;
}

}  // namespace shoal::plan
