#include "model/volumes/volume_listing.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "model/volumes/volume_index.hpp"

namespace shoal {
namespace {

CopyState state_of(const VolumeCopy& copy, bool has_users, bool is_data_of_a_slot) {
  if (copy.node == nullptr) return CopyState::node_removed;
  if (copy.reported != nullptr && copy.reported->is_missing) return CopyState::missing;
  if (has_users) return CopyState::in_use;
  if (!copy.affinities.empty()) return CopyState::kept;
  return is_data_of_a_slot && !copy.reported->is_shared ? CopyState::stray : CopyState::unused;
}

std::set<std::string_view> existing_service_names(const Snapshot& snapshot) {
  std::set<std::string_view> services;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    if (!is_deleted(*service)) services.insert(service->spec.name);
  }
  return services;
}

// A removed service's slot is listed only while the copy is not in use, to explain whose data it holds.
std::vector<std::string> slot_names(const Snapshot& snapshot, const VolumeCopy& copy,
                                    const std::vector<const Task*>& users, const std::set<std::string_view>& services) {
  const bool is_in_use = state_of(copy, !users.empty(), false) == CopyState::in_use;
  std::set<std::string> slots;
  for (const VolumeAffinity* affinity : copy.affinities) {
    if (!is_in_use || services.contains(service_name_of(*affinity))) slots.insert(to_string(affinity->id));
  }
  for (const Task* task : users) {
    const std::string& service = snapshot.task_template_of(*task).service_name;
    slots.insert(task->slot == 0 ? service : to_string(affinity_id(service, task->slot)));
  }
  return {slots.begin(), slots.end()};
}

}  // namespace

std::vector<ListedVolume> volume_listing(const Snapshot& snapshot) {
  std::map<NodeId, std::map<std::string, std::vector<const Task*>>> users_by_node;
  for (const auto& [id, node] : snapshot.all<Node>()) users_by_node[id] = volume_users(snapshot, *node);

  const std::set<std::string_view> services = existing_service_names(snapshot);
  std::vector<ListedVolume> listing;
  for (const auto& [name, copies] : index_volumes(snapshot)) {
    const bool has_affinity =
        std::ranges::any_of(copies, [](const auto& entry) { return !entry.second.affinities.empty(); });
    ListedVolume volume{.name = name};
    for (const auto& [id, copy] : copies) {
      const std::vector<const Task*>& users = users_by_node[id][name];
      volume.copies.push_back({.node = copy.hostname,
                               .node_id = id,
                               .driver = copy.reported != nullptr ? copy.reported->driver : "",
                               .is_shared = copy.reported != nullptr && copy.reported->is_shared,
                               .slots = slot_names(snapshot, copy, users, services),
                               .state = state_of(copy, !users.empty(), has_affinity)});
    }
    std::ranges::sort(volume.copies, {}, [](const ListedCopy& copy) { return std::tie(copy.node, copy.node_id); });
    if (!volume.copies.empty()) listing.push_back(std::move(volume));
  }
  return listing;
}

Fields<ListedCopy> ListedCopy::fields() {
  return {field<&ListedCopy::node>("Node", always),     field<&ListedCopy::node_id>("NodeID", always),
          field<&ListedCopy::driver>("Driver", always), field<&ListedCopy::is_shared>("Shared", always),
          field<&ListedCopy::slots>("Slots", always),   field<&ListedCopy::state>("State", always)};
}

Fields<ListedVolume> ListedVolume::fields() {
  return {field<&ListedVolume::name>("Name"), field<&ListedVolume::copies>("Copies")};
}

}  // namespace shoal
