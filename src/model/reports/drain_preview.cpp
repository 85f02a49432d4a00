#include "model/reports/drain_preview.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "model/validate/constraint.hpp"
#include "model/validate/labels.hpp"
#include "model/volumes/storage.hpp"

namespace shoal {
namespace {

bool has_other_node(const Snapshot& snapshot, const Service& service, const Node& drained) {
  const NodeSelector selector{service.spec.task.placement};
  return std::ranges::any_of(snapshot.all<Node>(), [&](const auto& entry) {
    const Node& node = *entry.second;
    return node.id != drained.id && node.status.state == NodeState::ready &&
           node.spec.availability == Availability::active && selector.admits(node);
  });
}

DrainOutcome drain_outcome_of(const Snapshot& snapshot, const Task& task, const Node& node, bool has_local_volumes) {
  const Service* service = snapshot.find(task.service);
  if (service == nullptr || !is_live(task)) return DrainOutcome::is_stopping;
  const ServiceMode& mode = service->spec.mode;
  const auto& policy = snapshot.task_template_of(task).spec.restart_policy;
  if (mode.global || mode.global_job || policy.value_or(RestartPolicy{}).condition == RestartCondition::none)
    return DrainOutcome::stops;
  const bool ties_slot = has_local_volumes && !is_job(mode);
  if (!failover_delay(service->spec.labels, ties_slot ? std::nullopt : std::optional{Duration{}}))
    return DrainOutcome::waits_for_data;
  if (!has_other_node(snapshot, *service, node)) return DrainOutcome::finds_no_node;
  return ties_slot ? DrainOutcome::leaves_data : DrainOutcome::moves;
}

}  // namespace

std::vector<DrainedTask> preview_drain(const Snapshot& snapshot, const Node& node) {
  std::vector<DrainedTask> tasks;
  for (const auto& [id, task] : snapshot.tasks_on(node.id)) {
    if (!occupies_node(*task) || task->is_abandoned) continue;
    const TaskTemplate& task_template = snapshot.task_template_of(*task);
    const std::string& service = task_template.service_name;
    std::vector<std::string> volumes = local_volumes_on(node, *task, task_template);
    const DrainOutcome outcome = drain_outcome_of(snapshot, *task, node, !volumes.empty());
    tasks.push_back({task->slot != 0 ? to_string(affinity_id(service, task->slot)) : service, outcome,
                     std::move(volumes), shown_error(snapshot, *task)});
  }
  std::ranges::sort(tasks, {}, &DrainedTask::slot);
  return tasks;
}

Fields<DrainedTask> DrainedTask::fields() {
  return {field<&DrainedTask::slot>("Slot"), field<&DrainedTask::outcome>("Outcome", always),
          field<&DrainedTask::volumes>("Volumes"), field<&DrainedTask::error>("Error")};
}

}  // namespace shoal
