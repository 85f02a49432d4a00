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

// A container that exits at once may be reported as failed without ever having been reported as running.
bool may_have_started(const Task& task) {
  return has_run(task) || (task.status.container && task.status.container->exit_code != 0);
}

Names local_sources(const TaskTemplate& task_template) {
  return mount_sources(task_template.spec.container, is_local_volume);
}

bool share_local_volume(const TaskTemplate& one, const TaskTemplate& other) {
  return intersect(local_sources(one), local_sources(other));
}

bool depends_on_node(const Mount& mount) { return is_local_volume(mount) && mount.source.contains(".Node."); }

}  // namespace

// A node that has some of a task's volumes.
struct DataLocator::Match {
  NodeId id;
  const VolumeCopy* copy = nullptr;  // Any one of the volumes. It gives the node and its host name.
  Names volumes;
  bool is_free = false;  // At least one of the volumes belongs to no other slot of the service.
  std::vector<const VolumeAffinity*> affinities;

  Timestamp last_settled() const {
    Timestamp latest;
    for (const VolumeAffinity* affinity : affinities) latest = std::max(latest, affinity->since);
    return latest;
  }
};

DataLocator::DataLocator(const Snapshot& snapshot, const TaskTemplate& task_template,
                         const std::vector<Task>* just_assigned)
    : snapshot_(snapshot),
      task_template_(task_template),
      just_assigned_(just_assigned),
      has_data_(std::ranges::any_of(task_template.spec.container.mounts, is_lasting_volume) ||
                std::ranges::any_of(task_template.spec.container.mounts, is_lasting_bind)) {
  if (!has_data_) return;
  // A newer task of the slot that mounts other volumes, or none, says nothing about where these are.
  const auto rank = [this](const Task& task) {
    return std::pair{share_local_volume(task_template_, snapshot_.task_template_of(task)), task.created_revision};
  };
  const auto note = [&](const Task& task) {
    if (!occupies_node(task) || task.slot == 0 || task.job_iteration || snapshot_.find(task.node) == nullptr) return;
    const Task*& newest = occupants_[task.slot];
    if (newest == nullptr || rank(*newest) < rank(task)) newest = &task;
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
  if (!location) location = locate_by_name(task, affinity.is_released);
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
  // A job's slot has no volume affinity. Releasing it applies only to the tasks that existed at the time.
  if (task.job_iteration)
    return stored != nullptr && stored->is_released && task.created_revision <= stored->created_revision
               ? *stored
               : VolumeAffinity{};
  const auto found = occupants_.find(task.slot);
  const auto outranks_stored = [&](const Task& occupant) {
    if (stored == nullptr || stored->created_revision < occupant.created_revision) return true;
    return !stored->is_released && !intersect(stored->volumes, local_sources(task_template_)) &&
           share_local_volume(task_template_, snapshot_.task_template_of(occupant));
  };
  if (found != occupants_.end() && outranks_stored(*found->second)) {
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
    // If the spec has gained a local volume since, the history says nothing about it, and it is looked up by name.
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

std::optional<DataLocation> DataLocator::locate_by_name(const Task& task, bool is_released) {
  if (std::ranges::none_of(task_template_.spec.container.mounts, is_local_volume)) return std::nullopt;
  std::vector<Match> matches = find_matches(task);

  // Services that are pinned to different nodes often use one volume name for different data.
  const NodeSelector selector{task_template_.spec.placement};
  const auto is_ruled_out = [&selector](const Match& match) {
    return match.copy->node == nullptr || !selector.admits(*match.copy->node);
  };
  if (!std::ranges::all_of(matches, is_ruled_out)) {
    std::erase_if(matches, is_ruled_out);
  } else {
    std::erase_if(matches, [this](const Match& match) { return use_by_others(match) != Use::none; });
  }
  if (matches.empty()) return std::nullopt;

  if (!is_released) keep_last_written(task, matches);
  // A released slot takes any copy that it can reach, since `shoal volume release` has refused if that is a guess.
  const bool is_certain = is_released || narrow_down(matches);
  DataLocation location{.sources = matches.front().volumes};
  if (!is_certain) location.problem = DataProblem::ambiguous;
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

// A volume affinity knows only the volumes of the slot's last task. After a rollback to others, the tasks before that
// one show which copy was the slot's.
void DataLocator::keep_last_written(const Task& task, std::vector<Match>& matches) const {
  if (matches.size() < 2 || task.job_iteration) return;
  const Task* last = nullptr;
  for (const auto& [id, earlier] : snapshot_.tasks_of(task.service)) {
    if (earlier->slot != task.slot || !has_run(*earlier)) continue;
    const auto match = std::ranges::find(matches, earlier->node, &Match::id);
    const bool has_written = match != matches.end() && writes_to(*earlier, *match);
    if (has_written && (last == nullptr || last->created_revision < earlier->created_revision)) last = earlier.get();
  }
  if (last != nullptr) std::erase_if(matches, [last](const Match& match) { return match.id != last->node; });
}

bool DataLocator::writes_to(const Task& task, const Match& match) const {
  const Node* node = match.copy->node;
  return node != nullptr && intersect(local_volumes_on(*node, task, snapshot_.task_template_of(task)), match.volumes);
}

// With more copies than slots, some copies are not this service's data. Keeps those that are likely to be, and returns
// false if a choice among them would still be a guess.
bool DataLocator::narrow_down(std::vector<Match>& matches) {
  const auto& replicated = snapshot_.find(task_template_.service)->spec.mode.replicated;
  const std::size_t slots = replicated ? std::max<std::size_t>(replicated->replicas, 1) : SIZE_MAX;
  if (matches.size() <= slots) return true;
  std::vector<Match> of_removed_services;
  std::vector<Match> in_use;
  for (const Match& match : matches) {
    if (use_by_others(match) == Use::written) {
      in_use.push_back(match);
    } else if (!match.affinities.empty()) {
      of_removed_services.push_back(match);
    }
  }
  // This service may be a removed one under a new name.
  if (!of_removed_services.empty()) {
    matches = std::move(of_removed_services);
    return matches.size() <= slots;
  }
  // The engine creates an empty copy for a read-only mount, so a reader says nothing against a copy that nobody mounts.
  if (in_use.empty())
    return std::ranges::all_of(matches, [this](const Match& match) { return use_by_others(match) == Use::read; });
  // It shares the volume with other services, so any of their copies will do.
  matches = std::move(in_use);
  return true;
}

// The nodes that have the most of the task's volumes. The node that a slot moved to most recently comes first.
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
  const CopyKey key{name, node};
  if (copy.affinities.empty() && !in_use_.contains(key) && unwritten_.contains({key, task.slot})) return;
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

DataLocator::Use DataLocator::use_by_others(const Match& match) {
  const auto is_of_a_service = [this](const VolumeAffinity* affinity) {
    return std::ranges::any_of(snapshot_.all<Service>(), [affinity](const auto& entry) {
      return entry.second->spec.name == service_name_of(*affinity) && holds_name(*entry.second);
    });
  };
  if (std::ranges::any_of(match.affinities, is_of_a_service)) return Use::written;
  if (match.copy->node == nullptr) return Use::none;
  if (in_use_.contains({match.volumes.front(), match.id})) return Use::written;
  auto users = volume_users(snapshot_, *match.copy->node);
  Use use = Use::none;
  for (const Task* user : users[match.volumes.front()]) {
    if (is_live(*user)) use = std::max(use, writes_to(*user, match) ? Use::written : Use::read);
  }
  return use;
}

void DataLocator::build_index() {
  if (index_) return;
  index_ = index_volumes(snapshot_);
  for (const auto& [slot, task] : occupants_) {
    const Node& node = *snapshot_.find(task->node);
    for (const std::string& name : mount_sources_on(node, *task, snapshot_.task_template_of(*task), is_local_volume))
      claims_.emplace(std::pair{name, node.id}, slot);
  }
  for (const auto& [id, service] : snapshot_.all<Service>()) {
    if (std::ranges::none_of(service->spec.task.container.mounts, is_local_volume)) continue;
    for (const auto& [task_id, task] : snapshot_.tasks_of(id)) index_copies_in_use(*task);
  }
  if (just_assigned_ != nullptr) {
    for (const Task& task : *just_assigned_) index_copies_in_use(task);
  }
  index_unwritten_copies();
}

// Another service's replica has its volumes on its node from the moment it is assigned, long before the engine reports
// them. Without this, two services that share a volume would be split over nodes on their first deploy.
void DataLocator::index_copies_in_use(const Task& task) {
  if (!occupies_node(task) || !is_live(task) || task.slot == 0 || task.job_iteration) return;
  const TaskTemplate& task_template = snapshot_.task_template_of(task);
  const Node* node = snapshot_.find(task.node);
  if (node == nullptr || task_template.service_name == task_template_.service_name) return;
  for (const std::string& name : local_volumes_on(*node, task, task_template)) {
    (*index_)[name].try_emplace(node->id, VolumeCopy{.node = node, .hostname = node->description.hostname});
    in_use_.emplace(name, node->id);
  }
}

// The engine creates a volume with the container, so a start that fails leaves an empty one. That copy must not tie
// the slot to a node on which it cannot start.
void DataLocator::index_unwritten_copies() {
  std::set<CopyKey> maybe_written;
  for (const auto& [id, task] : snapshot_.tasks_of(task_template_.service)) {
    const Node* node = is_assigned(*task) ? snapshot_.find(task->node) : nullptr;
    if (node == nullptr) continue;
    const bool has_failed = task->status.state == TaskState::failed || task->status.state == TaskState::rejected;
    for (const std::string& name : local_volumes_on(*node, *task, snapshot_.task_template_of(*task))) {
      const CopyKey key{name, node->id};
      if (!task->had_no_volume || may_have_started(*task)) maybe_written.insert(key);
      if (has_failed) unwritten_.emplace(key, task->slot);
    }
  }
  std::erase_if(unwritten_, [&maybe_written](const auto& entry) { return maybe_written.contains(entry.first); });
}

const Node* node_with_data(const Snapshot& snapshot, const Task& task) {
  const auto location = DataLocator{snapshot, snapshot.task_template_of(task)}.locate(task);
  return location && location->problem == DataProblem::none && location->nodes.size() == 1 ? location->nodes.front()
                                                                                           : nullptr;
}

}  // namespace shoal::plan
