#include "plan/replace/handover.hpp"

#include "plan/allocator/address_forwards.hpp"
#include "plan/orchestrator/orchestrate.hpp"
#include "plan/replace/generations.hpp"
#include "plan/scheduler/exclusive_resources.hpp"

namespace shoal::plan {
namespace {

// The client may know of a repeated service after all, and be about to delete it. That must not fail.
constexpr Duration repeats_linger = 10min;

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
bool is_shut_out_by(const Service& holder, const Service& predecessor) {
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

// In the same batch as the traffic moves, so that the fence of each task covers that.
void retire(OrchestratorPass& pass, Service predecessor) {
  for (const auto& [id, task] : pass.snapshot.tasks_of(predecessor.id)) {
    if (is_active(*task)) pass.stop(*task);
  }
  predecessor.is_retired = true;
  if (predecessor.replacement.was_repeated) predecessor.replacement.is_deleted = true;
  pass.decision.batch.put(std::move(predecessor));
}

// As in a rolling update, a successor that fails costs only as many of the old tasks as its parallelism. Its own task
// is prepared first, so that the image is there.
void make_way(OrchestratorPass& pass) {
  std::uint64_t busy = 0;
  std::vector<std::vector<const Task*>> in_the_way;
  for (const auto& [key, slot] : pass.slots()) {
    if (is_steady(pass, slot.head)) continue;
    if (slot.head == nullptr || !is_assigned(*slot.head)) {
      if (slot.tasks.size() > 1 || slot.head == nullptr) ++busy;  // It has had a task, which failed.
      continue;
    }
    auto rivals = conflicting_tasks(pass.snapshot, *slot.head);
    if (rivals.empty()) ++busy;
    if (!rivals.empty() && slot.head->status.state >= TaskState::ready && is_live(*slot.head))
      in_the_way.push_back(std::move(rivals));
  }
  const std::uint64_t parallelism = update_config_of(pass.service).parallelism;
  for (const auto& rivals : in_the_way) {
    if (parallelism != 0 && busy++ >= parallelism) return;
    for (const Task* rival : rivals) {
      leave_forwards(pass.decision.batch, *pass.snapshot.find(rival->service), *rival, pass.snapshot, pass.context);
      stop_task(pass.decision.batch, *rival, TaskState::shutdown, pass.snapshot, pass.context);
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
    if (is_ready || is_spent || is_shut_out_by(pass.service, *predecessor)) retire(pass, *predecessor);
  }
  if (pass.decision.batch.empty()) make_way(pass);
}

// It stays while its tasks stop, so that requests in flight can finish.
void wind_down(OrchestratorPass& pass) {
  if (pass.service.replacement.was_repeated) {
    const Timestamp end = pass.snapshot.generations_of(pass.service).front()->meta.created_at + repeats_linger;
    if (pass.context.now < end) return pass.decision.revisit_at(end);
  }
  const auto is_stopping = [](const auto& entry) {
    return occupies_node(*entry.second) && !entry.second->is_abandoned;
  };
  if (is_deleted(pass.service) && std::ranges::none_of(pass.snapshot.tasks_of(pass.service.id), is_stopping))
    pass.decision.batch.erase(pass.service.id);
}

std::vector<const Task*> conflicting_tasks(const Snapshot& snapshot, const Task& task) {
  std::vector<const Task*> rivals;
  if (snapshot.find(task.node) == nullptr) return rivals;
  for (const Service* member : snapshot.generations_of(*snapshot.find(task.service))) {
    if (member->id == task.service) continue;
    for (const auto& [id, other] : snapshot.tasks_of(member->id)) {
      if (other->node == task.node && is_assigned(*other) && is_live(*other) && conflicts_with(snapshot, task, *other))
        rivals.push_back(other.get());
    }
  }
  return rivals;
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
    // One that never took over goes at once, unless it may yet be all that there is.
    const Service& bearer = serving_generation_of(snapshot, service);
    const bool is_spare = !service.is_retired && is_replaced(bearer) && &bearer != &service;
    Service deleted = service;
    deleted.replacement.was_repeated = false;
    is_spare ? batch.erase(service.id) : keep_as_deleted(batch, std::move(deleted));
    return batch;
  }
  batch.erase(service.id);
  if (const Service* heir = heir_of(snapshot, service)) {
    Service restored = *heir;
    restored.replacement = {};
    restored.is_retired = false;
    batch.put(std::move(restored));
  } else {
    for (const Service* predecessor : predecessors_of(snapshot, service)) batch.erase(predecessor->id);
  }
  return batch;
}

}  // namespace shoal::plan
