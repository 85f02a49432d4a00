#include "plan/scheduler/data_locator.hpp"

#include <algorithm>

#include "model/validate/constraint.hpp"
#include "model/volumes/storage.hpp"
#include "plan/scheduler/volume_affinity.hpp"

namespace shoal::plan {
namespace {

using Names = std::vector<std::string>;

bool intersect(const Names& ours, const Names& theirs) {
  return std::ranges::find_first_of(ours, theirs) != ours.end();
}

// A stand-in for a node that was removed, on which templates can still be expanded.
Node removed_node(const NodeId& id, const std::string& hostname) {
  return {.id = id, .description = {.hostname = hostname}};
}

bool is_missing_on(const Node& node, const std::string& name) {
  const NodeVolume* volume = find_volume(node.volumes, name);
  return volume != nullptr && volume->is_missing;
}

bool depends_on_node(const Mount& mount) { return is_local_volume(mount) && mount.source.contains(".Node."); }

}  // namespace

// A node that has some of a task's volumes.
struct DataLocator::Match {
  NodeId id;
  const VolumeCopy* copy = nullptr;  // One of them, for the node and its host name.
  Names volumes;
  bool is_free = false;  // At least one of them is no other slot's.
  std::vector<const VolumeAffinity*> affinities;

  Timestamp last_settled() const {
    Timestamp latest;
    for (const VolumeAffinity* affinity : affinities) latest = std::max(latest, affinity->since);
    return latest;
  }
};

DataLocator::DataLocator(const Snapshot& snapshot, const TaskTemplate& task_template)
    : snapshot_(snapshot),
      task_template_(task_template),
      has_data_(std::ranges::any_of(task_template.spec.container.mounts, is_lasting_volume) ||
                std::ranges::any_of(task_template.spec.container.mounts, is_lasting_bind)) {
  if (!has_data_) return;
  const auto note = [this](const Task& task) {
    if (!occupies_node(task) || task.slot == 0 || task.job_iteration || snapshot_.find(task.node) == nullptr) return;
    const Task*& newest = occupants_[task.slot];
    if (newest == nullptr || newest->created_revision < task.created_revision) newest = &task;
  };
  for (const Service* service : snapshot.generations_of(*snapshot.find(task_template.service))) {
    for (const auto& [id, task] : snapshot.tasks_of(service->id)) note(*task);
  }
  // A service of this name that has been removed may still have tasks.
  for (const auto& [node_id, node] : snapshot.all<Node>()) {
    for (const TaskId& id : snapshot.load_on(node_id).stopping) {
      const Task& task = *snapshot.find(id);
      if (snapshot.task_template_of(task).service_name == task_template.service_name) note(task);
    }
  }
}

std::optional<DataLocation> DataLocator::locate(const Task& task) {
  if (!has_data_) return std::nullopt;
  VolumeAffinity affinity = history_of(task);
  std::optional<DataLocation> location;
  if (!affinity.id.empty() && !affinity.is_released) location = locate_by_history(task, affinity);
  if (!location) location = locate_by_name(task);
  if (!location) return std::nullopt;
  location->is_released = affinity.is_released;
  location->affinity = std::move(affinity);
  return location;
}

void DataLocator::claim(const Task& task, const DataLocation& location, const Node* node) {
  if (!index_ || task.job_iteration) return;
  for (const std::string& name : location.sources) {
    if (node != nullptr) {
      claims_.emplace(std::pair{name, node->id}, task.slot);
    } else if (const auto copies = index_->find(name); copies != index_->end()) {
      for (const auto& [id, copy] : copies->second) {
        if (copy.node == nullptr && copy.hostname == location.hostnames.front())
          claims_.emplace(std::pair{name, id}, task.slot);
      }
    }
  }
}

VolumeAffinity DataLocator::history_of(const Task& task) const {
  const VolumeAffinity* stored = snapshot_.find(affinity_id(task_template_.service_name, task.slot));
  // A job's slot has no home. Releasing it holds for the tasks that existed then.
  if (task.job_iteration)
    return stored != nullptr && stored->is_released && task.created_revision <= stored->created_revision
               ? *stored
               : VolumeAffinity{};
  const auto found = occupants_.find(task.slot);
  if (found != occupants_.end() && (stored == nullptr || stored->created_revision < found->second->created_revision)) {
    const Task& occupant = *found->second;
    if (!local_volumes_on(*snapshot_.find(occupant.node), occupant, snapshot_.task_template_of(occupant)).empty())
      return affinity_from(snapshot_, occupant, occupant.meta.created_at);
  }
  return stored != nullptr ? *stored : VolumeAffinity{};
}

std::optional<DataLocation> DataLocator::locate_by_history(const Task& task, const VolumeAffinity& affinity) const {
  const Node* node = node_of(snapshot_, affinity);
  const Node stand_in = removed_node(affinity.node, affinity.hostname);
  const Node& place = node != nullptr ? *node : stand_in;
  const ContainerSpec& container = task_template_.spec.container;
  DataLocation location{.hostnames = {place.description.hostname}};
  const Names lasting = mount_sources_on(place, task, task_template_, is_lasting_volume);
  if (intersect(lasting, affinity.volume_names) ||
      intersect(mount_sources(container, is_lasting_volume), affinity.volumes)) {
    location.sources = local_volumes_on(place, task, task_template_);
    if (location.sources.empty()) location = {DataKind::shared_volume, lasting, {}, location.hostnames};
  } else {
    location.kind = DataKind::bind_mount;
    location.sources = mount_sources(container, is_lasting_bind);
    // A volume that the slot has been given since is looked for by its name.
    if (!intersect(location.sources, affinity.bind_sources) || !local_volumes_on(place, task, task_template_).empty())
      return std::nullopt;
  }

  if (node == nullptr) {
    location.problem = DataProblem::node_removed;
    return location;
  }
  location.nodes = {node};
  const auto is_missing = [node](const std::string& name) { return is_missing_on(*node, name); };
  if (location.kind == DataKind::local_volume && std::ranges::any_of(location.sources, is_missing))
    location.problem = DataProblem::volume_missing;
  return location;
}

std::optional<DataLocation> DataLocator::locate_by_name(const Task& task) {
  if (std::ranges::none_of(task_template_.spec.container.mounts, is_local_volume)) return std::nullopt;
  std::vector<Match> matches = find_matches(task);

  // Services that are pinned to different nodes often use one volume name for different data.
  const NodeSelector selector{task_template_.spec.placement};
  const auto is_ruled_out = [&selector](const Match& match) {
    const Node* node = match.copy->node;
    return node == nullptr || !selector.meets_constraints(*node) || !selector.supports_platform(*node);
  };
  if (!std::ranges::all_of(matches, is_ruled_out)) {
    std::erase_if(matches, is_ruled_out);
  } else {
    std::erase_if(matches, [this](const Match& match) { return is_used_by_others(match); });
  }
  if (matches.empty()) return std::nullopt;

  // With more copies than slots, some copies are not the service's data.
  DataLocation location{.sources = matches.front().volumes};
  const auto& replicated = snapshot_.find(task_template_.service)->spec.mode.replicated;
  const std::size_t slots = replicated ? std::max<std::size_t>(replicated->replicas, 1) : SIZE_MAX;
  if (matches.size() > slots && !matches.front().affinities.empty()) {
    std::erase_if(matches, [](const Match& match) { return match.affinities.empty(); });
    matches.resize(std::min(matches.size(), slots));
  } else if (matches.size() > slots && !is_used_by_others(matches.front())) {
    location.problem = DataProblem::ambiguous;
  }
  for (const Match& match : matches) {
    const bool is_usable = match.copy->node != nullptr && !is_missing_on(*match.copy->node, match.volumes.front());
    if (!is_usable) continue;
    location.nodes.push_back(match.copy->node);
    location.hostnames.push_back(match.copy->hostname);
  }
  if (!location.nodes.empty()) return location;
  const VolumeCopy& lost = *matches.front().copy;
  location.problem = lost.node == nullptr ? DataProblem::node_removed : DataProblem::volume_missing;
  location.hostnames = {lost.hostname};
  if (lost.node != nullptr) location.nodes = {lost.node};
  return location;
}

// The nodes that have the most of the task's volumes, those that a slot went to last first.
std::vector<DataLocator::Match> DataLocator::find_matches(const Task& task) {
  build_index();
  std::map<NodeId, Match> by_node;
  if (std::ranges::any_of(task_template_.spec.container.mounts, depends_on_node)) {
    for (const auto& [id, node] : snapshot_.all<Node>()) {
      if (node->volumes.empty()) continue;
      for (const std::string& name : mount_sources_on(*node, task, task_template_, is_local_volume))
        add_match(task, name, id, by_node);
    }
  } else {
    for (const std::string& name : mount_sources_on({}, task, task_template_, is_local_volume)) {
      for (const auto& [id, copy] : (*index_)[name]) add_match(task, name, id, by_node);
    }
  }

  std::vector<Match> matches;
  std::size_t most = 0;
  for (auto& [id, match] : by_node) {
    // A job works on a service's data. A volume that only jobs have used is their scratch space.
    if (!match.is_free || (task.job_iteration && match.affinities.empty())) continue;
    most = std::max(most, match.volumes.size());
    matches.push_back(std::move(match));
  }
  std::erase_if(matches, [most](const Match& match) { return match.volumes.size() < most; });
  std::ranges::sort(matches, {},
                    [](const Match& match) { return std::pair{-match.last_settled().time_since_epoch(), match.id}; });
  return matches;
}

void DataLocator::add_match(const Task& task, const std::string& name, const NodeId& node,
                            std::map<NodeId, Match>& matches) {
  const VolumeCopies& copies = (*index_)[name];
  const auto found = copies.find(node);
  if (found == copies.end()) return;
  const VolumeCopy& copy = found->second;
  const bool is_outdated = !copy.left_by.empty() && copy.affinities.empty();
  if (is_outdated || (copy.reported != nullptr && copy.reported->is_shared)) return;
  Match& match = matches.try_emplace(node, node, &copy).first->second;
  match.volumes.push_back(name);
  match.is_free |= !belongs_to_sibling(task, name, node, copy);
  match.affinities.insert(match.affinities.end(), copy.affinities.begin(), copy.affinities.end());
}

bool DataLocator::belongs_to_sibling(const Task& task, const std::string& name, const NodeId& node,
                                     const VolumeCopy& copy) const {
  if (task.job_iteration) return false;
  const auto claim = claims_.find({name, node});
  if (claim != claims_.end() && claim->second != task.slot) return true;
  const VolumeAffinityId own = affinity_id(task_template_.service_name, task.slot);
  return std::ranges::any_of(copy.affinities, [&](const VolumeAffinity* affinity) {
    return affinity->id != own && service_name_of(*affinity) == task_template_.service_name;
  });
}

bool DataLocator::is_used_by_others(const Match& match) {
  const auto is_of_a_service = [this](const VolumeAffinity* affinity) {
    return std::ranges::any_of(snapshot_.all<Service>(), [affinity](const auto& entry) {
      return entry.second->spec.name == service_name_of(*affinity) && holds_name(*entry.second);
    });
  };
  if (std::ranges::any_of(match.affinities, is_of_a_service)) return true;
  if (match.copy->node == nullptr) return false;
  auto users = volume_users(snapshot_, *match.copy->node);
  return std::ranges::any_of(users[match.volumes.front()], [](const Task* task) { return is_live(*task); });
}

void DataLocator::build_index() {
  if (index_) return;
  index_ = index_volumes(snapshot_);
  for (const auto& [slot, task] : occupants_) {
    const Node& node = *snapshot_.find(task->node);
    for (const std::string& name : mount_sources_on(node, *task, snapshot_.task_template_of(*task), is_local_volume))
      claims_.emplace(std::pair{name, node.id}, slot);
  }
}

const Node* node_with_data(const Snapshot& snapshot, const Task& task) {
  const auto location = DataLocator{snapshot, snapshot.task_template_of(task)}.locate(task);
  return location && location->problem == DataProblem::none && location->nodes.size() == 1 ? location->nodes.front()
                                                                                           : nullptr;
}

}  // namespace shoal::plan
