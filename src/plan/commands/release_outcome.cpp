#include "plan/commands/release_outcome.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/validate/constraint.hpp"
#include "model/volumes/storage.hpp"

namespace shoal::plan {
namespace {

// A node that a released slot could go to, and what it has of the slot's volumes.
struct Destination {
  const Node* node = nullptr;
  std::vector<std::string> volumes;
  bool is_left_behind = false;
  bool is_only_read = false;   // Tasks mount it, and none of them writes to it.
  bool is_of_sibling = false;  // Another slot of the service has its data there.
  bool is_sought = true;       // The scheduler sends the slot to this copy, and does not just happen upon it.
};

bool has_only_readers(const Snapshot& snapshot, const Node& node, const std::string& volume) {
  const std::vector<const Task*> users = volume_users(snapshot, node)[volume];
  return !users.empty() && std::ranges::none_of(users, [&](const Task* user) {
    return std::ranges::count(local_volumes_on(node, *user, snapshot.task_template_of(*user)), volume) > 0;
  });
}

Destination inspect_destination(const Snapshot& snapshot, const VolumeIndex& index, const Node& node, const Task& task,
                                const TaskTemplate& task_template) {
  Destination destination{.node = &node};
  const auto is_of_this_service = [&](const VolumeAffinity* affinity) {
    return !task.job_iteration && service_name_of(*affinity) == task_template.service_name;
  };
  for (const std::string& name : local_volumes_on(node, task, task_template)) {
    const auto copies = index.find(name);
    const VolumeCopy* copy =
        copies != index.end() && copies->second.contains(node.id) ? &copies->second.at(node.id) : nullptr;
    if (copy == nullptr || (copy->reported != nullptr && copy->reported->is_missing)) {
      destination.is_sought = false;
      continue;
    }
    destination.volumes.push_back(name);
    destination.is_of_sibling |= std::ranges::any_of(copy->affinities, is_of_this_service);
    if (!copy->affinities.empty()) continue;
    destination.is_only_read |= has_only_readers(snapshot, node, name);
    destination.is_left_behind |= !copy->left_by.empty();
    if (destination.is_left_behind || task.job_iteration) destination.is_sought = false;
  }
  return destination;
}

std::vector<Destination> destinations_of(const Snapshot& snapshot, const VolumeIndex& index, const ReleasedSlot& slot) {
  const TaskTemplate& task_template = snapshot.task_template_of(*slot.task);
  const NodeSelector selector{task_template.spec.placement};
  std::vector<Destination> destinations;
  for (const auto& [id, node] : snapshot.all<Node>()) {
    const bool is_being_left =
        slot.location.problem != DataProblem::ambiguous && std::ranges::count(slot.location.nodes, node.get()) > 0;
    if (is_being_left || node->status.state != NodeState::ready || node->spec.availability != Availability::active)
      continue;
    if (selector.admits(*node))
      destinations.push_back(inspect_destination(snapshot, index, *node, *slot.task, task_template));
  }
  return destinations;
}

Failure refuse_to_guess(const std::string& slot, const std::vector<Destination>& copies) {
  std::vector<std::string_view> hostnames;
  hostnames.reserve(copies.size());
  for (const Destination& copy : copies) hostnames.push_back(copy.node->description.hostname);
  return fail(ErrorKind::conflict,
              "{} might or might not start on the copy of volume {} on {} {}; add a constraint for the node that it "
              "should use, or remove the copies that are not wanted",
              slot, join(copies.front().volumes, ", "), copies.size() > 1 ? "any of the nodes" : "node",
              join(hostnames, ", "));
}

// `peers` is the number of released slots that have the same volume names, and `position` this slot's place among them.
Result<std::string> describe_start(const std::string& slot, const std::vector<Destination>& destinations,
                                   std::size_t peers, std::size_t position) {
  std::vector<Destination> copies = destinations;
  std::erase_if(copies, [](const Destination& each) { return each.volumes.empty() || each.is_of_sibling; });
  const bool is_left_to_chance = destinations.size() > 1 && !std::ranges::all_of(copies, &Destination::is_sought);
  if (copies.size() > peers || is_left_to_chance) return refuse_to_guess(slot, copies);
  if (position < copies.size()) {
    const Destination& copy = copies[position];
    std::string_view caveat;
    if (copy.is_only_read) caveat = ", which a read-only task mounts and may have created empty";
    if (copy.is_left_behind) caveat = ", which an earlier move left behind";
    return fmt::format("{} starts on the copy of volume {} on node {}{}", slot, join(copy.volumes, ", "),
                       copy.node->description.hostname, caveat);
  }
  if (!destinations.empty() &&
      std::ranges::none_of(destinations, [](const Destination& each) { return each.volumes.empty(); }))
    return fmt::format("{} starts on a node where it shares volume {} with another slot", slot,
                       join(destinations.front().volumes, ", "));
  return slot + " starts on an empty volume";
}

// A line for each slot that shares a copy with the released ones, and is not released with them.
std::set<std::string> describe_splits(const Snapshot& snapshot, const VolumeIndex& index,
                                      const std::vector<ReleasedSlot>& slots) {
  std::set<std::string_view> services;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    if (holds_name(*service)) services.insert(service->spec.name);
  }
  std::set<VolumeAffinityId> released;
  std::set<std::pair<std::string, std::string>> left;  // A volume's name, and its node's host name.
  for (const auto& [task, location] : slots) {
    released.insert(affinity_id(snapshot.task_template_of(*task).service_name, task->slot));
    if (location.kind != DataKind::local_volume || location.problem == DataProblem::ambiguous) continue;
    for (const std::string& name : location.sources) left.emplace(name, location.hostnames.front());
  }
  std::set<std::string> lines;
  for (const auto& [name, hostname] : left) {
    const auto copies = index.find(name);
    if (copies == index.end()) continue;
    for (const auto& [id, copy] : copies->second) {
      if (copy.hostname != hostname) continue;
      for (const VolumeAffinity* other : copy.affinities) {
        if (released.contains(other->id) || !services.contains(service_name_of(*other))) continue;
        lines.insert(fmt::format("{} stays on the old copy of volume {} on node {}; release it too if it should follow",
                                 other->id, name, copy.hostname));
      }
    }
  }
  return lines;
}

}  // namespace

Result<std::vector<std::string>> describe_release(const Snapshot& snapshot, const std::vector<ReleasedSlot>& slots) {
  const VolumeIndex index = index_volumes(snapshot);
  std::map<std::vector<std::string>, std::size_t> peers;
  for (const ReleasedSlot& slot : slots) ++peers[slot.location.sources];
  std::map<std::vector<std::string>, std::size_t> positions;
  std::vector<std::string> lines;
  for (const ReleasedSlot& slot : slots) {
    const std::string name =
        to_string(affinity_id(snapshot.task_template_of(*slot.task).service_name, slot.task->slot));
    const std::vector<std::string>& sources = slot.location.sources;
    if (slot.location.kind != DataKind::local_volume) {
      lines.push_back(name + " starts on another node");
      continue;
    }
    auto line = describe_start(name, destinations_of(snapshot, index, slot), peers[sources], positions[sources]++);
    if (!line) return propagate(line);
    lines.push_back(std::move(*line));
  }
  std::ranges::copy(describe_splits(snapshot, index, slots), std::back_inserter(lines));
  return lines;
}

}  // namespace shoal::plan
