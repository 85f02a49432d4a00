#include "plan/scheduler/volume_preference.hpp"

#include <algorithm>

#include "model/volumes/storage.hpp"

namespace shoal::plan {
namespace {

bool reads_local_volume(const Mount& mount) {
  if (!mount.read_only) return false;
  Mount writable = mount;
  writable.read_only = false;
  return is_local_volume(writable);
}

}  // namespace

PreferredNodes VolumePreference::nodes_for(const Task& task, bool has_new_volume) {
  const TaskTemplate& task_template = snapshot_.task_template_of(task);
  if (!has_new_volume && std::ranges::none_of(task_template.spec.container.mounts, reads_local_volume)) return {};
  index_snapshot();
  PreferredNodes written;
  PreferredNodes others{.is_for_one_replica_each = true};
  for (const std::string& name : mount_sources_on({}, task, task_template, reads_local_volume)) {
    const Places& places = places_[name];
    written.nodes.insert(places.written.begin(), places.written.end());
    others.nodes.insert(places.present.begin(), places.present.end());
    others.nodes.insert(places.read.begin(), places.read.end());
  }
  if (!written.nodes.empty()) return written;
  if (has_new_volume) {
    for (const std::string& name : mount_sources_on({}, task, task_template, is_local_volume))
      others.nodes.insert(places_[name].read.begin(), places_[name].read.end());
  }
  return others;
}

void VolumePreference::note_assignment(const Task& task) {
  const TaskTemplate& task_template = snapshot_.task_template_of(task);
  const Node* node = snapshot_.find(task.node);
  if (node == nullptr || task.job_iteration || task_template.spec.container.mounts.empty()) return;
  for (const std::string& name : local_volumes_on(*node, task, task_template)) places_[name].written.insert(node->id);
  if (task.slot == 0) return;  // A global service reads on every node.
  for (const std::string& name : mount_sources_on(*node, task, task_template, reads_local_volume)) {
    if (is_local_on(*node, name)) places_[name].read.insert(node->id);
  }
}

void VolumePreference::index_snapshot() {
  if (std::exchange(has_indexed_snapshot_, true)) return;
  for (const auto& [name, copies] : index_volumes(snapshot_)) {
    for (const auto& [id, copy] : copies) {
      if (copy.reported != nullptr && (copy.reported->is_shared || copy.reported->is_missing)) continue;
      (copy.affinities.empty() ? places_[name].present : places_[name].written).insert(id);
    }
  }
  for (const auto& [id, service] : snapshot_.all<Service>()) {
    if (std::ranges::none_of(service->spec.task.container.mounts, is_named_volume)) continue;
    for (const auto& [task_id, task] : snapshot_.tasks_of(id)) {
      if (occupies_node(*task) && is_live(*task)) note_assignment(*task);
    }
  }
}

}  // namespace shoal::plan
