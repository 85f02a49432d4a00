#include "plan/succession.hpp"

#include "plan/forwards.hpp"
#include "plan/holdings.hpp"
#include "plan/lines.hpp"
#include "plan/orchestrate.hpp"

namespace shoal::plan {
namespace {

// The client may know of a repeated service after all, and be about to delete it. That must not fail.
constexpr Duration repeats_linger = 10min;

// A task without a health check is running from its first moment, even if it crashes in the next.
bool is_steady(Roster& roster, const Task* task) {
  if (task == nullptr || !is_serving(*task) || !task->running_since) return false;
  const Timestamp proven = *task->running_since + update_config_of(roster.service).monitor;
  if (roster.context.now < proven) roster.decision.revisit_at(proven);
  return roster.context.now >= proven;
}

bool is_healthy(Roster& roster) {
  const ServiceMode& mode = roster.service.spec.mode;
  if (is_job(mode)) return true;
  std::uint64_t filled = 0;
  std::uint64_t steady = 0;
  for (const auto& [key, slot] : roster.slots()) {
    filled += slot.filled ? 1 : 0;
    steady += is_steady(roster, slot.head) ? 1 : 0;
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

bool may_share_volume(const Blueprint& ours, const Blueprint& theirs) {
  return std::ranges::any_of(theirs.spec.container.mounts, [&](const Mount& their) {
    return is_lasting_volume(their) && std::ranges::count(ours.spec.container.mounts, their.source, &Mount::source) > 0;
  });
}

bool is_rival(const Snapshot& snapshot, const Task& task, const Task& other) {
  if (share_host_port(task.host_ports, other.host_ports)) return true;
  const Node& node = *snapshot.find(task.node);
  const auto needed = volumes_of(snapshot, task, node);
  return std::ranges::any_of(volumes_of(snapshot, other, node),
                             [&](const auto& volume) { return volume.second && needed.contains(volume.first); });
}

// In the same batch as the traffic moves, so that the fence of each task covers that.
void retire(Roster& roster, Service predecessor) {
  for (const auto& [id, task] : roster.snapshot.tasks_of(predecessor.id)) {
    if (is_active(*task)) roster.stop(*task);
  }
  predecessor.is_retired = true;
  if (predecessor.tenure.was_repeated) predecessor.tenure.is_deleted = true;
  roster.decision.batch.put(std::move(predecessor));
}

// As in a rolling update, a successor that fails costs only as many of the old tasks as its parallelism. Its own task
// is prepared first, so that the image is there.
void make_way(Roster& roster) {
  std::uint64_t busy = 0;
  std::vector<std::vector<const Task*>> in_the_way;
  for (const auto& [key, slot] : roster.slots()) {
    if (is_steady(roster, slot.head)) continue;
    if (slot.head == nullptr || !is_assigned(*slot.head)) {
      if (slot.tasks.size() > 1 || slot.head == nullptr) ++busy;  // It has had a task, which failed.
      continue;
    }
    auto rivals = rivals_of(roster.snapshot, *slot.head);
    if (rivals.empty()) ++busy;
    if (!rivals.empty() && slot.head->status.state >= TaskState::ready && is_live(*slot.head))
      in_the_way.push_back(std::move(rivals));
  }
  const std::uint64_t parallelism = update_config_of(roster.service).parallelism;
  for (const auto& rivals : in_the_way) {
    if (parallelism != 0 && busy++ >= parallelism) return;
    for (const Task* rival : rivals) {
      leave_forwards(roster.decision.batch, *roster.snapshot.find(rival->service), *rival, roster.snapshot,
                     roster.context);
      stop_task(roster.decision.batch, *rival, TaskState::shutdown, roster.snapshot, roster.context);
    }
  }
}

bool has_active_tasks(const Snapshot& snapshot, const Service& service) {
  return std::ranges::any_of(snapshot.tasks_of(service.id), [](const auto& entry) { return is_active(*entry.second); });
}

}  // namespace

void take_over(Roster& roster) {
  std::vector<const Service*> predecessors = roster.snapshot.line_of(roster.service);
  std::erase_if(predecessors, [](const Service* member) { return !is_succeeded(*member) || member->is_retired; });
  if (predecessors.empty()) return;
  const bool is_ready = is_healthy(roster);
  for (const Service* predecessor : predecessors) {
    const bool is_spent = is_deleted(*predecessor) && !has_active_tasks(roster.snapshot, *predecessor);
    if (is_ready || is_spent || is_shut_out_by(roster.service, *predecessor)) retire(roster, *predecessor);
  }
  if (roster.decision.batch.empty()) make_way(roster);
}

// It stays while its tasks stop, so that requests in flight can finish.
void wind_down(Roster& roster) {
  if (roster.service.tenure.was_repeated) {
    const Timestamp end = roster.snapshot.line_of(roster.service).front()->meta.created_at + repeats_linger;
    if (roster.context.now < end) return roster.decision.revisit_at(end);
  }
  const auto is_stopping = [](const auto& entry) { return occupies_node(*entry.second) && !entry.second->disowned; };
  if (is_deleted(roster.service) && std::ranges::none_of(roster.snapshot.tasks_of(roster.service.id), is_stopping))
    roster.decision.batch.erase(roster.service.id);
}

std::vector<const Task*> rivals_of(const Snapshot& snapshot, const Task& task) {
  std::vector<const Task*> rivals;
  if (snapshot.find(task.node) == nullptr) return rivals;
  for (const Service* member : snapshot.line_of(*snapshot.find(task.service))) {
    if (member->id == task.service) continue;
    for (const auto& [id, other] : snapshot.tasks_of(member->id)) {
      if (other->node == task.node && is_assigned(*other) && is_live(*other) && is_rival(snapshot, task, *other))
        rivals.push_back(other.get());
    }
  }
  return rivals;
}

std::vector<const Task*> displaced_by(const Snapshot& snapshot, const Blueprint& blueprint) {
  std::vector<const Task*> displaced;
  const Service& service = *snapshot.find(blueprint.service);
  if (is_succeeded(service)) return displaced;
  for (const Service* member : snapshot.line_of(service)) {
    if (member == &service) continue;
    for (const auto& [id, task] : snapshot.tasks_of(member->id)) {
      if (!is_assigned(*task) || !is_live(*task)) continue;
      if (share_host_port(blueprint.endpoint.ports, task->host_ports) ||
          may_share_volume(blueprint, snapshot.blueprint_of(*task))) {
        displaced.push_back(task.get());
      }
    }
  }
  return displaced;
}

Batch delete_service(const Snapshot& snapshot, const Service& service) {
  Batch batch;
  if (is_succeeded(service)) {
    // One that never took over goes at once, unless it may yet be all that there is.
    const Service& bearer = bearer_of(snapshot, service);
    const bool is_spare = !service.is_retired && is_succeeded(bearer) && &bearer != &service;
    Service deleted = service;
    deleted.tenure.was_repeated = false;
    is_spare ? batch.erase(service.id) : keep_as_deleted(batch, std::move(deleted));
    return batch;
  }
  batch.erase(service.id);
  if (const Service* heir = heir_of(snapshot, service)) {
    Service restored = *heir;
    restored.tenure = {};
    restored.is_retired = false;
    batch.put(std::move(restored));
  } else {
    for (const Service* predecessor : predecessors_of(snapshot, service)) batch.erase(predecessor->id);
  }
  return batch;
}

}  // namespace shoal::plan
