#include "model/volumes/storage.hpp"

#include <set>

#include "model/template/template.hpp"

namespace shoal {
namespace {

// A source that is named after its task is new each time.
bool outlasts_task(const Mount& mount) {
  return !mount.read_only && !mount.source.contains(".Task.ID") && !mount.source.contains(".Task.Name");
}

// The local driver unmounts a tmpfs volume when its last container stops, which discards the content.
bool is_tmpfs_volume(const Mount& mount) {
  if (!mount.volume || !mount.volume->driver || is_shared_storage(*mount.volume->driver)) return false;
  const Labels& options = mount.volume->driver->options;
  const auto type = options.find("type");
  return type != options.end() && type->second == "tmpfs";
}

}  // namespace

bool is_lasting_volume(const Mount& mount) {
  return is_named_volume(mount) && outlasts_task(mount) && !is_tmpfs_volume(mount);
}

bool is_lasting_bind(const Mount& mount) { return mount.type == MountType::bind && outlasts_task(mount); }

bool is_local_volume(const Mount& mount) {
  return is_lasting_volume(mount) &&
         !(mount.volume && mount.volume->driver && is_shared_storage(*mount.volume->driver));
}

bool is_local_on(const Node& node, std::string_view volume) {
  const NodeVolume* known = find_volume(node.volumes, volume);
  return known == nullptr || !known->is_shared;
}

std::vector<std::string> mount_sources(const ContainerSpec& container, bool (*select)(const Mount&)) {
  std::set<std::string> sources;
  for (const Mount& mount : container.mounts) {
    if (select(mount)) sources.insert(mount.source);
  }
  return {sources.begin(), sources.end()};
}

std::vector<std::string> mount_sources_on(const Node& node, const Task& task, const TaskTemplate& task_template,
                                          bool (*select)(const Mount&)) {
  const Task placed{.id = task.id, .service = task.service, .slot = task.slot, .node = node.id};
  const TemplateScope scope{placed, task_template, node.description.hostname, node.description.platform};
  std::set<std::string> sources;
  for (const Mount& mount : task_template.spec.container.mounts) {
    if (select(mount)) sources.insert(expand_template(mount.source, scope).value_or(mount.source));
  }
  return {sources.begin(), sources.end()};
}

std::vector<std::string> local_volumes_on(const Node& node, const Task& task, const TaskTemplate& task_template) {
  std::vector<std::string> names = mount_sources_on(node, task, task_template, is_local_volume);
  std::erase_if(names, [&node](const std::string& name) { return !is_local_on(node, name); });
  return names;
}

}  // namespace shoal
