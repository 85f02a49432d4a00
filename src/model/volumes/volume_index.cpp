#include "model/volumes/volume_index.hpp"

#include <algorithm>

#include "model/volumes/storage.hpp"

namespace shoal {
namespace {

bool is_rejoined_as(const Node& later, const NodeId& id, std::string_view hostname, Timestamp since) {
  return later.id != id && later.description.hostname == hostname && later.meta.created_at >= since;
}

bool has_volume(const Node& node, std::string_view name) {
  const NodeVolume* volume = find_volume(node.volumes, name);
  return volume != nullptr && !volume->is_missing;
}

// A machine that joined again is listed twice, and its old record would show each of its volumes as a second copy.
void index_reported(const Snapshot& snapshot, VolumeIndex& index) {
  std::map<std::string_view, const Node*> newest;
  for (const auto& [id, node] : snapshot.all<Node>()) {
    const Node*& known = newest[node->description.hostname];
    if (known == nullptr || known->meta.created_at <= node->meta.created_at) known = node.get();
  }
  for (const auto& [id, node] : snapshot.all<Node>()) {
    const Node& latest = *newest.at(node->description.hostname);
    const bool is_superseded = node->status.state == NodeState::down && latest.id != id;
    for (const NodeVolume& volume : node->volumes) {
      if (is_superseded && has_volume(latest, volume.name)) continue;
      index[volume.name][id] = {node.get(), node->description.hostname, &volume};
    }
  }
}

void index_affinity(const Snapshot& snapshot, const VolumeAffinity& affinity, VolumeIndex& index) {
  const Node* node = node_of(snapshot, affinity);
  for (const std::string& name : volume_names_of(affinity)) {
    VolumeCopies& copies = index[name];
    if (!affinity.is_released) {
      VolumeCopy& copy = copies[node != nullptr ? node->id : affinity.node];
      copy.node = node;
      copy.hostname = node != nullptr ? node->description.hostname : affinity.hostname;
      copy.affinities.push_back(&affinity);
    }
    if (affinity.former_hosts.empty()) continue;
    for (auto& [id, copy] : copies) {
      if (copy.reported != nullptr && std::ranges::count(affinity.former_hosts, copy.hostname) > 0)
        copy.left_by.push_back(&affinity);
    }
  }
}

}  // namespace

const Node* node_of(const Snapshot& snapshot, const VolumeAffinity& affinity) {
  const Node* recorded = snapshot.find(affinity.node);
  if (recorded != nullptr && recorded->status.state != NodeState::down) return recorded;
  const std::string& hostname = recorded != nullptr ? recorded->description.hostname : affinity.hostname;
  const Node* found = recorded;
  for (const auto& [id, node] : snapshot.all<Node>()) {
    if (!is_rejoined_as(*node, affinity.node, hostname, affinity.since)) continue;
    const auto is_there = [&node](const std::string& name) { return has_volume(*node, name); };
    const bool is_newest = found == recorded || found->meta.created_at <= node->meta.created_at;
    if (is_newest && std::ranges::all_of(volume_names_of(affinity), is_there)) found = node.get();
  }
  return found;
}

std::map<std::string, std::vector<const Task*>> volume_users(const Snapshot& snapshot, const Node& node) {
  std::map<std::string, std::vector<const Task*>> users;
  for (const auto& [id, task] : snapshot.tasks_on(node.id)) {
    if (!occupies_node(*task)) continue;
    const TaskTemplate& task_template = snapshot.task_template_of(*task);
    if (task_template.spec.container.mounts.empty()) continue;
    for (const std::string& name : mount_sources_on(node, *task, task_template, is_named_volume))
      users[name].push_back(task.get());
  }
  return users;
}

VolumeIndex index_volumes(const Snapshot& snapshot) {
  VolumeIndex index;
  index_reported(snapshot, index);
  for (const auto& [id, affinity] : snapshot.all<VolumeAffinity>()) index_affinity(snapshot, *affinity, index);
  return index;
}

}  // namespace shoal
