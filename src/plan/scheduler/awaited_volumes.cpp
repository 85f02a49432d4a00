#include "plan/scheduler/awaited_volumes.hpp"

#include "model/validate/labels.hpp"
#include "model/volumes/storage.hpp"
#include "model/volumes/volume_index.hpp"
#include "plan/orchestrator/orchestrator_pass.hpp"

namespace shoal::plan {

bool may_have_rejoined_as(const Node& node, const VolumeAffinity& affinity) {
  return node.id != affinity.node && node.description.hostname == affinity.hostname &&
         node.meta.created_at >= affinity.since;
}

std::vector<const AwaitedVolumes::Wait*> AwaitedVolumes::endangered_by(const Task& task) {
  const TaskTemplate& task_template = snapshot_.task_template_of(task);
  if (std::ranges::none_of(task_template.spec.container.mounts, is_named_volume)) return {};
  if (!waits_) find_waits();
  std::vector<const Wait*> endangered;
  for (const Wait& wait : *waits_) {
    if (wait.slot == affinity_id(task_template.service_name, task.slot)) continue;
    if (!task.node.empty() && task.node != wait.node->id) continue;
    if (std::ranges::count(mount_sources_on(*wait.node, task, task_template, is_named_volume), wait.volume) > 0)
      endangered.push_back(&wait);
  }
  return endangered;
}

// A slot counts before it has begun to wait, because its node may report the end of a reader's task first.
void AwaitedVolumes::find_waits() {
  waits_.emplace();
  for (const auto& [id, service] : snapshot_.all<Service>()) {
    const auto sources = mount_sources(service->spec.task.container, is_local_volume);
    if (sources.empty() || !service->spec.mode.replicated || failover_delay(service->spec.labels, std::nullopt))
      continue;
    std::set<std::uint64_t> slots;
    for (const auto& [task_id, task] : snapshot_.tasks_of(id)) {
      if (is_active(*task)) slots.insert(task->slot);
    }
    for (const std::uint64_t slot : slots) {
      const VolumeAffinity* affinity = snapshot_.find(affinity_id(service->spec.name, slot));
      if (affinity == nullptr || affinity->is_released) continue;
      if (std::ranges::find_first_of(sources, affinity->volumes) != sources.end()) add_waits(*affinity);
    }
  }
}

void AwaitedVolumes::add_waits(const VolumeAffinity& affinity) {
  const Node* home = node_of(snapshot_, affinity);
  for (const std::string& name : volume_names_of(affinity)) {
    const NodeVolume* known = home != nullptr ? find_volume(home->volumes, name) : nullptr;
    if (known != nullptr && known->is_missing) waits_->push_back({home, name, affinity.id});
    if (home != nullptr && (home->status.state != NodeState::down || !is_local_on(*home, name))) continue;
    for (const auto& [id, node] : snapshot_.all<Node>()) {
      if (may_have_rejoined_as(*node, affinity) && find_volume(node->volumes, name) == nullptr)
        waits_->push_back({node.get(), name, affinity.id});
    }
  }
}

Hold hold_for_awaited_volume(const AwaitedVolumes::Wait& wait) {
  return {TaskReason::waiting_for_data,
          fmt::format("it would create an empty volume {0} on node {1}, where {2} waits for its data; bring that "
                      "volume back, or give it up with `shoal volume release {2}`",
                      wait.volume, wait.node->description.hostname, wait.slot)};
}

}  // namespace shoal::plan
