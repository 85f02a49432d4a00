#include "plan/doctor/volume_findings.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/validate/labels.hpp"
#include "model/volumes/storage.hpp"
#include "plan/scheduler/data_locator.hpp"

namespace shoal::plan {
namespace {

struct LeftBehind {
  std::set<std::string> slots;
  std::vector<std::string> volumes;
};

// The newest task of each slot that the service still has.
std::map<std::uint64_t, const Task*> newest_by_slot(const Snapshot& snapshot, const Service& service) {
  std::map<std::uint64_t, const Task*> newest;
  for (const auto& [id, task] : snapshot.tasks_of(service.id)) {
    if (task->desired == TaskState::remove) continue;
    const Task*& known = newest[task->slot];
    if (known == nullptr || known->created_revision < task->created_revision) known = task.get();
  }
  return newest;
}

// If the slot's current copy is gone, the one that it left behind may be the last, and must not be offered for removal.
bool has_lost_current_copy(const Snapshot& snapshot, const VolumeAffinity& affinity) {
  const Node* node = node_of(snapshot, affinity);
  return node == nullptr || std::ranges::any_of(volume_names_of(affinity), [node](const std::string& name) {
           const NodeVolume* volume = find_volume(node->volumes, name);
           return volume != nullptr && volume->is_missing;
         });
}

bool is_superseded_copy(const Snapshot& snapshot, const VolumeCopy& copy) {
  if (copy.left_by.empty() || !copy.affinities.empty() || copy.reported->is_shared) return false;
  return std::ranges::none_of(
      copy.left_by, [&](const VolumeAffinity* affinity) { return has_lost_current_copy(snapshot, *affinity); });
}

}  // namespace

Findings volume_findings(const Snapshot& snapshot) {
  const auto has_moved = [](const auto& entry) { return !entry.second->former_hosts.empty(); };
  if (std::ranges::none_of(snapshot.all<VolumeAffinity>(), has_moved)) return {};
  std::map<NodeId, std::map<std::string, std::vector<const Task*>>> users;
  std::map<std::pair<std::string, std::string_view>, LeftBehind> groups;  // By host name and service.
  for (const auto& [name, copies] : index_volumes(snapshot)) {
    for (const auto& [id, copy] : copies) {
      if (!is_superseded_copy(snapshot, copy)) continue;
      if (!users.contains(id)) users[id] = volume_users(snapshot, *copy.node);
      if (std::ranges::any_of(users[id][name], [](const Task* task) { return is_live(*task); })) continue;
      LeftBehind& group = groups[{copy.hostname, service_name_of(*copy.left_by.front())}];
      group.volumes.push_back(name);
      for (const VolumeAffinity* affinity : copy.left_by) group.slots.insert(to_string(affinity->id));
    }
  }
  Findings findings;
  for (const auto& [key, group] : groups) {
    findings.push_back(
        {key.first, "volume " + join(group.volumes, ", "),
         fmt::format("{} moved to another node, and left a copy of its data here", join(group.slots, ", ")),
         fmt::format("save what you need of it, then run `shoal volume rm {} --node {}` on a manager",
                     join(group.volumes, " "), key.first)});
  }
  return findings;
}

std::vector<std::string> slots_with_data_on(const Snapshot& snapshot, const NodeId& node) {
  std::vector<std::string> slots;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    const bool keeps_data = service->spec.mode.replicated && holds_name(*service) &&
                            std::ranges::any_of(service->spec.task.container.mounts, is_local_volume);
    if (!keeps_data || failover_delay(service->spec.labels, std::nullopt)) continue;
    std::map<TaskTemplateId, DataLocator> locators;
    for (const auto& [slot, task] : newest_by_slot(snapshot, *service)) {
      DataLocator& locator =
          locators.try_emplace(task->task_template, snapshot, snapshot.task_template_of(*task)).first->second;
      const auto location = locator.locate(*task);
      if (!location || location->kind != DataKind::local_volume || location->is_released) continue;
      if (std::ranges::count(location->nodes, node, &Node::id) > 0)
        slots.push_back(to_string(affinity_id(service->spec.name, slot)));
    }
  }
  std::ranges::sort(slots);
  return slots;
}

bool runs_replica_with_local_data(const Snapshot& snapshot, const Node& node) {
  return std::ranges::any_of(snapshot.tasks_on(node.id), [&](const auto& entry) {
    const Task& task = *entry.second;
    return occupies_node(task) && is_live(task) && task.slot != 0 &&
           !local_volumes_on(node, task, snapshot.task_template_of(task)).empty();
  });
}

}  // namespace shoal::plan
