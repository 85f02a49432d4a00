#include "plan/scheduler/volume_affinity.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/volumes/storage.hpp"

namespace shoal::plan {
namespace {

constexpr std::size_t max_vacant_affinities = 10'000;
constexpr std::size_t max_former_hosts = 16;

// The hosts on which earlier tasks of the slot left local volumes, now that it runs at `next`.
std::vector<std::string> hosts_left(const Snapshot& snapshot, const VolumeAffinity& known, const VolumeAffinity& next,
                                    bool is_local) {
  if (std::ranges::find_first_of(next.volumes, known.volumes) == next.volumes.end()) return {};
  std::vector<std::string> hosts = known.former_hosts;
  const Node* node = snapshot.find(known.node);
  const std::string& hostname = node != nullptr ? node->description.hostname : known.hostname;
  if (is_local && !hostname.empty()) {
    std::erase(hosts, hostname);
    hosts.push_back(hostname);
  }
  std::erase(hosts, next.hostname);
  if (hosts.size() > max_former_hosts) hosts.erase(hosts.begin());
  return hosts;
}

}  // namespace

bool has_run(const Task& task) {
  return task.running_since || task.status.state == TaskState::complete ||
         (task.status.container && task.status.container->pid != 0);
}

bool leaves_data(const Snapshot& snapshot, const Task& task) {
  const TaskTemplate& task_template = snapshot.task_template_of(task);
  const std::vector<Mount>& mounts = task_template.spec.container.mounts;
  if (mounts.empty() || task.slot == 0 || task.job_iteration) return false;
  if (has_run(task))
    return std::ranges::any_of(mounts, is_lasting_volume) || std::ranges::any_of(mounts, is_lasting_bind);
  // A node that is cut off may have started the task without being able to say so.
  const Node* node = occupies_node(task) ? snapshot.find(task.node) : nullptr;
  return node != nullptr && node->status.state == NodeState::down &&
         !local_volumes_on(*node, task, task_template).empty();
}

VolumeAffinity affinity_from(const Snapshot& snapshot, const Task& task, Timestamp now) {
  const TaskTemplate& task_template = snapshot.task_template_of(task);
  const Node& node = *snapshot.find(task.node);
  return {.id = affinity_id(task_template.service_name, task.slot),
          .node = task.node,
          .volumes = mount_sources(task_template.spec.container, is_lasting_volume),
          .since = now,
          .created_revision = task.created_revision,
          .hostname = node.description.hostname,
          .volume_names = mount_sources_on(node, task, task_template, is_lasting_volume),
          .bind_sources = mount_sources(task_template.spec.container, is_lasting_bind)};
}

void note_affinity(Batch& batch, const Task& task, const Snapshot& snapshot, const Context& context) {
  const TaskTemplate& task_template = snapshot.task_template_of(task);
  const VolumeAffinity* known = snapshot.find(affinity_id(task_template.service_name, task.slot));
  if (known != nullptr && (known->created_revision > task.created_revision ||
                           (known->created_revision == task.created_revision && !known->hostname.empty())))
    return;
  const Node* node = snapshot.find(task.node);
  if (node == nullptr) return;
  VolumeAffinity affinity = affinity_from(snapshot, task, context.now);
  if (known != nullptr) {
    affinity.former_hosts =
        hosts_left(snapshot, *known, affinity, !local_volumes_on(*node, task, task_template).empty());
    if (known->node == affinity.node) affinity.since = known->since;
  }
  batch.put(std::move(affinity));
}

void end_unused_release(Batch& batch, const Task& head, const Snapshot& snapshot) {
  const TaskTemplate& task_template = snapshot.task_template_of(head);
  if (task_template.spec.container.mounts.empty() || !is_assigned(head) || head.job_iteration) return;
  const VolumeAffinity* known = snapshot.find(affinity_id(task_template.service_name, head.slot));
  if (known == nullptr || !known->is_released || known->created_revision < head.created_revision) return;
  VolumeAffinity affinity = *known;
  affinity.is_released = false;
  batch.put(std::move(affinity));
}

void detach_affinities(Batch& batch, const Snapshot& snapshot, const Node& node) {
  for (const auto& [id, known] : snapshot.all<VolumeAffinity>()) {
    if (known->node != node.id) continue;
    VolumeAffinity affinity = *known;
    affinity.volume_names = volume_names_of(*known);
    affinity.hostname = node.description.hostname;
    std::erase_if(affinity.volume_names, [&node](const std::string& name) { return !is_local_on(node, name); });
    if (affinity.volume_names.empty() && affinity.bind_sources.empty()) {
      batch.erase(id);
    } else if (affinity != *known) {
      batch.put(std::move(affinity));
    }
  }
}

void forget_oldest_affinities(Batch& batch, const Snapshot& snapshot) {
  if (snapshot.all<VolumeAffinity>().size() <= max_vacant_affinities) return;
  std::set<std::string_view> services;
  for (const auto& [id, service] : snapshot.all<Service>()) services.insert(service->spec.name);
  std::vector<const VolumeAffinity*> vacant;
  for (const auto& [id, affinity] : snapshot.all<VolumeAffinity>()) {
    if (!services.contains(service_name_of(*affinity))) vacant.push_back(affinity.get());
  }
  std::ranges::sort(vacant, std::greater{}, &VolumeAffinity::since);
  for (std::size_t i = max_vacant_affinities; i < vacant.size(); ++i) batch.erase(vacant[i]->id);
}

std::vector<std::string> describe_moves(const Diff& diff) {
  std::vector<std::string> lines;
  for (const auto& [before, after] : diff.of<VolumeAffinity>()) {
    if (!before || !after || before->node == after->node || after->former_hosts.empty()) continue;
    if (after->former_hosts == before->former_hosts) continue;
    lines.push_back(fmt::format("{} has moved to node {}, and its data in volume {} stays behind on node {}", after->id,
                                after->hostname, join(volume_names_of(*before), ", "), after->former_hosts.back()));
  }
  return lines;
}

}  // namespace shoal::plan
