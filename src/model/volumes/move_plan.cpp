#include "model/volumes/move_plan.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/state/lookup.hpp"
#include "model/validate/constraint.hpp"
#include "model/volumes/storage.hpp"
#include "model/volumes/volume_index.hpp"

namespace shoal {
namespace {

bool is_any_of(const std::vector<std::string>& names, const std::set<std::string>& volumes) {
  return std::ranges::find_first_of(names, volumes) != names.end();
}

Result<const Node*> find_move_source(const Snapshot& snapshot, const BeginVolumeMove& request) {
  const auto given = request.from.empty() ? nullptr : look_up_node(snapshot, request.from);
  if (!given) return given;
  VolumeIndex index = index_volumes(snapshot);
  std::vector<const VolumeCopy*> copies;
  std::vector<std::string> hostnames;
  for (const auto& [id, copy] : index[request.volume]) {
    if (copy.affinities.empty() || (*given != nullptr && copy.node != *given)) continue;
    copies.push_back(&copy);
    hostnames.push_back(copy.hostname);
  }
  if (copies.empty()) {
    return fail(ErrorKind::not_found, "no slot has its data in a volume {}{}; see `shoal volume ls`", request.volume,
                request.from.empty() ? "" : " on node " + request.from);
  }
  if (copies.size() > 1) {
    return fail(ErrorKind::invalid, "slots on the nodes {} each have a volume {}; choose one with --from",
                join(hostnames, ", "), request.volume);
  }
  if (copies.front()->node == nullptr)
    return fail(ErrorKind::conflict, "volume {} is on node {}, which was removed; join it again", request.volume,
                hostnames.front());
  if (is_local_on(*copies.front()->node, request.volume)) return copies.front()->node;
  return fail(ErrorKind::invalid,
              "volume {} is shared storage, so it needs no copy; drain the node, or use a constraint", request.volume);
}

Result<> check_can_copy_on(const Node& node) {
  const std::string& name = node.description.hostname;
  if (node.status.state != NodeState::ready)
    return fail(ErrorKind::conflict, "node {} is not ready; bring it back first", name);
  if (node.description.platform.os == "windows")
    return fail(ErrorKind::unsupported, "node {} runs Windows, where Shoal copies no volume; copy it by hand", name);
  return {};
}

// Adds the slots that have data in the move's volumes, and the other volumes of those slots and of any task that mounts
// one, until there is nothing left to add.
void add_dependents(VolumeMove& move, const Node& from, const Snapshot& snapshot) {
  for (std::size_t known = 0; std::exchange(known, move.volumes.size()) != move.volumes.size();) {
    for (const auto& [id, affinity] : snapshot.all<VolumeAffinity>()) {
      const std::vector<std::string>& names = volume_names_of(*affinity);
      if (affinity->is_released || !is_any_of(names, move.volumes) || node_of(snapshot, *affinity) != &from) continue;
      move.slots.insert(id);
      std::ranges::copy_if(names, std::inserter(move.volumes, move.volumes.end()),
                           [&from](const std::string& name) { return is_local_on(from, name); });
    }
    for (const Task* task : tasks_mounting(snapshot, from.id, move.volumes)) {
      const std::vector<std::string> names = local_volumes_on(from, *task, snapshot.task_template_of(*task));
      move.volumes.insert(names.begin(), names.end());
    }
  }
}

Failure rules_out(const Service& service, const Node& node) {
  return fail(ErrorKind::conflict,
              "the placement of service {} rules out node {}; let it admit both nodes first, or remove the constraint, "
              "since a replica stays with its data without one",
              service.spec.name, node.description.hostname);
}

Result<> check_service_can_move(const Service& service, const Node& to) {
  const std::string& name = service.spec.name;
  if (!service.spec.mode.replicated) {
    return fail(ErrorKind::conflict,
                "the {} service {} mounts it there, and cannot move; remove that service or its mount",
                kind_of(service.spec.mode), name);
  }
  const UpdateState state = service.update_status ? service.update_status->state : UpdateState::completed;
  if (state == UpdateState::updating || state == UpdateState::rollback_started || !holds_name(service))
    return fail(ErrorKind::conflict, "service {} is being updated; try again when that has finished", name);
  const auto names_node = [](const Mount& mount) { return is_local_volume(mount) && mount.source.contains(".Node."); };
  if (std::ranges::any_of(service.spec.task.container.mounts, names_node))
    return fail(ErrorKind::conflict, "service {} names its volume after the node, so it would not find the copy", name);
  if (NodeSelector{service.spec.task.placement}.admits(to)) return {};
  return rules_out(service, to);
}

Result<> check_users_can_move(const VolumeMove& move, const Snapshot& snapshot) {
  const Node& from = *snapshot.find(move.from);
  std::set<const Service*> services;
  for (const VolumeAffinityId& slot : move.slots) {
    for (const Service* service : snapshot.named<Service>(service_name_of(*snapshot.find(slot))))
      services.insert(service);
  }
  for (const Task* task : tasks_mounting(snapshot, move.from, move.volumes)) {
    const TaskTemplate& task_template = snapshot.task_template_of(*task);
    if (!is_live(*task) || snapshot.find(task->service) == nullptr) continue;
    const Service& service = *snapshot.find(task->service);
    // The task could not start there again if the move failed.
    if (!NodeSelector{service.spec.task.placement}.admits(from)) return rules_out(service, from);
    services.insert(&service);
    const bool writes = !local_volumes_on(from, *task, task_template).empty();
    if (writes && task->slot != 0 && !task->job_iteration &&
        !move.slots.contains(affinity_id(task_template.service_name, task->slot)))
      return fail(ErrorKind::conflict, "task {} is starting on it; try again in a moment",
                  task_name(*task, task_template));
  }
  for (const Service* service : services) {
    if (auto able = check_service_can_move(*service, *snapshot.find(move.to)); !able) return able;
  }
  return {};
}

Result<> check_not_being_moved(const Snapshot& snapshot, const std::string& volume, const NodeId& node) {
  for (const auto& [id, move] : snapshot.all<VolumeMove>()) {
    if (move->volumes.contains(volume) && (move->from == node || move->to == node))
      return fail(ErrorKind::conflict, "volume {} is being moved; try again when that has ended", volume);
  }
  return {};
}

Result<> check_volume_can_move(const Snapshot& snapshot, const std::string& volume, const Node& from, const Node& to) {
  for (const Node* node : {&from, &to}) {
    if (auto idle = check_not_being_moved(snapshot, volume, node->id); !idle) return idle;
  }
  if (const auto unused = check_copy_is_unused(snapshot, volume, to); !unused) {
    return fail(ErrorKind::conflict,
                "node {} has a volume {} that is in use, and a node has only one of each name; choose "
                "another node",
                to.description.hostname, volume);
  }
  return {};
}

}  // namespace

std::vector<const Task*> tasks_mounting(const Snapshot& snapshot, const NodeId& node,
                                        const std::set<std::string>& volumes) {
  std::vector<const Task*> tasks;
  const Node* known = snapshot.find(node);
  for (const auto& [id, task] : snapshot.tasks_on(node)) {
    if (known == nullptr || !occupies_node(*task)) continue;
    if (is_any_of(mount_sources_on(*known, *task, snapshot.task_template_of(*task), is_named_volume), volumes))
      tasks.push_back(task.get());
  }
  return tasks;
}

const VolumeMove* move_of_slot(const Snapshot& snapshot, const Task& task) {
  for (const auto& [id, move] : snapshot.all<VolumeMove>()) {
    if (move->slots.contains(affinity_id(snapshot.task_template_of(task).service_name, task.slot))) return move.get();
  }
  return nullptr;
}

Result<VolumeMove> plan_volume_move(const Snapshot& snapshot, const BeginVolumeMove& request) {
  const auto to = look_up_node(snapshot, request.to);
  if (!to) return propagate(to);
  const auto from = find_move_source(snapshot, request);
  if (!from) return propagate(from);
  if (*from == *to)
    return fail(ErrorKind::invalid, "volume {} is on node {} already", request.volume, (*to)->description.hostname);
  VolumeMove move{.volumes = {request.volume}, .from = (*from)->id, .to = (*to)->id};
  add_dependents(move, **from, snapshot);
  auto able = check_can_copy_on(**from);
  if (able) able = check_can_copy_on(**to);
  for (const std::string& volume : move.volumes) {
    if (able) able = check_volume_can_move(snapshot, volume, **from, **to);
  }
  if (able) able = check_users_can_move(move, snapshot);
  if (!able) return propagate(able);
  return move;
}

Result<> check_copy_is_unused(const Snapshot& snapshot, const std::string& volume, const Node& node) {
  if (auto idle = check_not_being_moved(snapshot, volume, node.id); !idle) return idle;
  VolumeIndex index = index_volumes(snapshot);
  if (const auto& slots = index[volume][node.id].affinities; !slots.empty()) {
    const bool has_service = !snapshot.named<Service>(service_name_of(*slots.front())).empty();
    return fail(ErrorKind::conflict, "volume {0} on node {1} holds the data of {2}; {3}", volume,
                node.description.hostname, slots.front()->id,
                has_service ? "move it first" : "to delete that data, run `docker volume rm` on that node");
  }
  const std::vector<const Task*> users = tasks_mounting(snapshot, node.id, {volume});
  if (users.empty()) return {};
  return fail(ErrorKind::conflict, "volume {} on node {} is mounted by task {}; remove that mount first", volume,
              node.description.hostname, task_name(*users.front(), snapshot.task_template_of(*users.front())));
}

}  // namespace shoal
