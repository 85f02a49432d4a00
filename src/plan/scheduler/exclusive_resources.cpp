#include "plan/scheduler/exclusive_resources.hpp"

#include <algorithm>

#include "model/template/template.hpp"

namespace shoal::plan {

bool needs_exclusive_use(const TaskTemplate& task_template) {
  return std::ranges::any_of(task_template.spec.container.mounts, is_named_volume) ||
         std::ranges::count(task_template.endpoint.ports, PublishMode::host, &PortConfig::mode) > 0;
}

std::map<std::string, bool> volumes_of(const Snapshot& snapshot, const Task& task, const Node& node) {
  const TaskTemplate& task_template = snapshot.task_template_of(task);
  const TemplateScope scope{task, task_template, node.description.hostname, node.description.platform};
  std::map<std::string, bool> volumes;
  for (const Mount& mount : task_template.spec.container.mounts) {
    if (is_named_volume(mount))
      volumes[expand_template(mount.source, scope).value_or(mount.source)] |= !mount.read_only;
  }
  return volumes;
}

void ExclusiveResources::add(const Task& holder) {
  for (const PortConfig& port : holder.host_ports) ports_.emplace(key_of(port), &holder);
  for (const auto& [name, writes] : volumes_of(snapshot_, holder, node_)) {
    if (writes) writers_[name].emplace(holder.service, &holder);
  }
}

std::optional<std::string> ExclusiveResources::describe_conflict(const Task& task, bool overlaps) const {
  for (const PortConfig& port : task.host_ports) {
    const auto holder = ports_.find(key_of(port));
    if (holder != ports_.end())
      return waiting_for(*holder->second, fmt::format("port {}/{}", port.published, port.protocol));
  }
  if (writers_.empty()) return std::nullopt;
  for (const auto& [name, writes] : volumes_of(snapshot_, task, node_)) {
    const auto found = writers_.find(name);
    if (found == writers_.end()) continue;
    for (const auto& [owner, writer] : found->second) {
      if (!overlaps || owner != task.service) return waiting_for(*writer, "volume " + name);
    }
  }
  return std::nullopt;
}

std::string ExclusiveResources::waiting_for(const Task& holder, std::string_view what) const {
  return fmt::format("waiting for {}, which task {} holds until it has stopped", what,
                     task_name(holder, snapshot_.task_template_of(holder)));
}

}  // namespace shoal::plan
