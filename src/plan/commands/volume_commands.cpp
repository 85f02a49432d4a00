#include "model/state/lookup.hpp"
#include "plan/commands/commands.hpp"
#include "plan/commands/release_outcome.hpp"
#include "plan/orchestrator/orchestrator_pass.hpp"
#include "plan/scheduler/data_locator.hpp"

namespace shoal::plan {
namespace {

// A slot that found its volume by name has no affinity yet, and gets one that says only that it was released.
VolumeAffinity released_affinity(const Service& service, const Task& task, const DataLocation& location,
                                 Timestamp now) {
  VolumeAffinity affinity = location.affinity;
  if (affinity.id.empty()) {
    affinity = {.id = affinity_id(service.spec.name, task.slot), .since = now};
    if (!location.nodes.empty()) affinity.node = location.nodes.front()->id;
  }
  if (affinity.hostname.empty()) {
    affinity.volumes = affinity.volume_names = location.sources;
    affinity.hostname = location.hostnames.front();
  }
  if (task.job_iteration) affinity.created_revision = task.created_revision;
  affinity.is_released = true;
  return affinity;
}

}  // namespace

Result<Edit> run(const Snapshot& snapshot, const ReleaseVolumes& command, const Context& context) {
  const auto found = look_up_service(snapshot, command.service);
  if (!found) return propagate(found);
  const Service& service = **found;
  Edit edit{.receipt = {.id = to_string(service.id)}};
  std::map<TaskTemplateId, DataLocator> locators;
  std::vector<ReleasedSlot> slots;
  for (const auto& [id, task] : snapshot.tasks_of(service.id)) {
    if (!is_live(*task) || !finds_no_node(*task) || !task->node.empty()) continue;
    if (command.slot && task->slot != *command.slot) continue;
    DataLocator& locator =
        locators.try_emplace(task->task_template, snapshot, snapshot.task_template_of(*task)).first->second;
    const auto location = locator.locate(*task);
    if (!location || location->is_released) continue;
    edit.batch.put(released_affinity(service, *task, *location, context.now));
    slots.push_back({task.get(), *location});
  }
  if (!slots.empty()) {
    std::ranges::sort(slots, {}, [](const ReleasedSlot& slot) { return slot.task->slot; });
    auto lines = describe_release(snapshot, slots);
    if (!lines) return propagate(lines);
    edit.receipt.warnings = std::move(*lines);
    return edit;
  }
  const auto is_in_slot = [&command](const auto& entry) { return entry.second->slot == command.slot; };
  if (command.slot && std::ranges::none_of(snapshot.tasks_of(service.id), is_in_slot))
    return fail(ErrorKind::not_found, "service {0} has no slot {1}; see `docker service ps {0}`", service.spec.name,
                *command.slot);
  const std::string subject = command.slot ? to_string(affinity_id(service.spec.name, *command.slot)) + " is not"
                                           : "no slot of " + service.spec.name + " is";
  return fail(ErrorKind::conflict, "{} waiting for its data; see `docker service ps {}`", subject, service.spec.name);
}

}  // namespace shoal::plan
