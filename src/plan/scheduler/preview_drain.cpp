#include "plan/scheduler/preview_drain.hpp"

#include <algorithm>

#include "model/state/outdated.hpp"
#include "model/validate/labels.hpp"
#include "model/volumes/storage.hpp"
#include "plan/scheduler/filters.hpp"

namespace shoal::plan {
namespace {

// The loads of the other nodes, as they take on the drained node's tasks.
class DrainDestinations {
 public:
  DrainDestinations(const Snapshot& snapshot, const Node& drained) : snapshot_(snapshot) {
    for (const auto& [id, node] : snapshot.all<Node>()) {
      if (id != drained.id) loads_.emplace(id, snapshot.load_on(id));
    }
  }

  // Counts a successor of the task on the suitable node with the fewest tasks. Returns why there is none, or "".
  std::string place(Task task, const Service& service) {
    const TaskTemplate task_template = make_task_template(service);
    const NodeFilter filter{snapshot_, task_template};
    std::map<FilterReason, std::size_t> reasons;
    const Node* chosen = nullptr;
    for (const auto& [id, load] : loads_) {
      const Node& node = *snapshot_.find(id);
      if (const auto reason = filter.reason_against(node, load)) {
        ++reasons[*reason];
      } else if (chosen == nullptr || load.tasks < loads_.at(chosen->id).tasks) {
        chosen = &node;
      }
    }
    if (chosen == nullptr) return describe_filter_reasons(reasons);
    filter.reserve(task, *chosen, loads_.at(chosen->id));
    loads_.at(chosen->id).add(task);
    return "";
  }

 private:
  const Snapshot& snapshot_;
  std::map<NodeId, NodeLoad> loads_;
};

DrainOutcome drain_outcome_given_room(const Snapshot& snapshot, const Task& task, bool has_local_volumes) {
  const Service* service = snapshot.find(task.service);
  if (service == nullptr || !is_live(task)) return DrainOutcome::is_stopping;
  const ServiceMode& mode = service->spec.mode;
  const auto& policy = snapshot.task_template_of(task).spec.restart_policy;
  if (mode.global || mode.global_job || policy.value_or(RestartPolicy{}).condition == RestartCondition::none)
    return DrainOutcome::stops;
  const bool ties_slot = has_local_volumes && !is_job(mode);
  if (!failover_delay(service->spec.labels, ties_slot ? std::nullopt : std::optional{Duration{}}))
    return DrainOutcome::waits_for_data;
  return ties_slot ? DrainOutcome::leaves_data : DrainOutcome::moves;
}

}  // namespace

std::vector<DrainedTask> preview_drain(const Snapshot& snapshot, const Node& node) {
  std::vector<DrainedTask> tasks;
  DrainDestinations destinations{snapshot, node};
  for (const auto& [id, task] : snapshot.tasks_on(node.id)) {
    if (!occupies_node(*task) || task->is_abandoned) continue;
    const TaskTemplate& task_template = snapshot.task_template_of(*task);
    const std::string& service = task_template.service_name;
    DrainedTask drained{.slot = task->slot != 0 ? to_string(affinity_id(service, task->slot)) : service,
                        .volumes = local_volumes_on(node, *task, task_template),
                        .error = shown_error(snapshot, *task)};
    drained.outcome = drain_outcome_given_room(snapshot, *task, !drained.volumes.empty());
    if (drained.outcome == DrainOutcome::moves || drained.outcome == DrainOutcome::leaves_data)
      drained.obstacle = destinations.place(*task, *snapshot.find(task->service));
    if (!drained.obstacle.empty()) drained.outcome = DrainOutcome::finds_no_node;
    tasks.push_back(std::move(drained));
  }
  std::ranges::sort(tasks, {}, &DrainedTask::slot);
  return tasks;
}

}  // namespace shoal::plan
