#include "plan/orchestrator/dependencies.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/labels/dependencies.hpp"
#include "plan/orchestrator/job_runs.hpp"
#include "plan/orchestrator/orchestrate.hpp"

namespace shoal::plan {
namespace {

// The names that a dependency may stand for: first a service of the dependent's own stack.
std::vector<std::string> candidate_names(const ServiceSpec& dependent, const std::string& name) {
  const std::string stack = stack_of(dependent.labels);
  if (stack.empty()) return {name};
  return {fmt::format("{}_{}", stack, name), name};
}

const Service* find_dependency(const Snapshot& snapshot, const ServiceSpec& dependent, const std::string& name) {
  for (const std::string& candidate : candidate_names(dependent, name)) {
    if (const Service* service = find_name_holder(snapshot, candidate)) return service;
  }
  return nullptr;
}

// Like `find_dependency`, as if `edited` were stored already.
const ServiceSpec* find_dependency_spec(const Snapshot& snapshot, const ServiceSpec& dependent, const std::string& name,
                                        const ServiceSpec& edited) {
  for (const std::string& candidate : candidate_names(dependent, name)) {
    if (equal_ignoring_case(candidate, edited.name)) return &edited;
    if (const Service* service = find_name_holder(snapshot, candidate)) return &service->spec;
  }
  return nullptr;
}

bool has_started(const Task& task) {
  return task.running_since || task.status.state == TaskState::complete ||
         (task.status.container && task.status.container->pid != 0);
}

// Whether any task of the service's current spec, or of a job's current run, passes the test.
bool any_current_task(const Snapshot& snapshot, const Service& service, bool (*passes)(const Task&)) {
  OutdatedCheck is_outdated{snapshot, service};
  return std::ranges::any_of(snapshot.tasks_of(service.id), [&](const auto& entry) {
    const Task& task = *entry.second;
    return passes(task) &&
           (service.job_status ? task.job_iteration == service.job_status->iteration : !is_outdated(task));
  });
}

std::optional<UnmetDependency> check_job_dependency(const Snapshot& snapshot, const Service& job, bool only_started) {
  const std::string& name = job.spec.name;
  if (only_started) {
    if (any_current_task(snapshot, job, has_started)) return std::nullopt;
    return UnmetDependency{fmt::format("waiting for job {} to start", name)};
  }
  const RunProgress progress = progress_of_run(snapshot, job);
  if (progress.is_complete()) return std::nullopt;
  if (progress.failed > 0) {
    return UnmetDependency{
        fmt::format("waiting for job {0}, which has failed; deploy a fix, or run `shoal job run {0}`", name), true};
  }
  if (!is_between_runs(job)) return UnmetDependency{fmt::format("waiting for job {} to complete", name)};
  return UnmetDependency{fmt::format("waiting for the next run of job {0}; `shoal job run {0}` starts it now", name),
                         true};
}

std::optional<UnmetDependency> check_service_dependency(const Snapshot& snapshot, const Service& service,
                                                        bool only_started, bool needs_current_spec) {
  const auto is_up = [](const Task& task) { return is_live(task) && has_started(task); };
  bool (*const passes)(const Task&) = only_started ? +is_up : is_serving;
  const auto has_passing_task = [&](const Service* generation) {
    return std::ranges::any_of(snapshot.tasks_of(generation->id),
                               [&](const auto& entry) { return passes(*entry.second); });
  };
  const bool is_met = needs_current_spec && !is_paused(service)
                          ? any_current_task(snapshot, service, passes)
                          : std::ranges::any_of(snapshot.generations_of(service), has_passing_task);
  if (is_met) return std::nullopt;
  if (service.spec.mode.replicated && service.spec.mode.replicated->replicas == 0) {
    return UnmetDependency{fmt::format("waiting for service {}, which has no replicas; scale it up", service.spec.name),
                           true};
  }
  return UnmetDependency{
      fmt::format("waiting for service {} to {}", service.spec.name, only_started ? "start" : "be healthy")};
}

}  // namespace

Result<> check_no_cycle(const Snapshot& snapshot, const ServiceSpec& spec) {
  std::map<const ServiceSpec*, const ServiceSpec*> reached_from;
  for (std::vector pending{&spec}; !pending.empty() && !reached_from.contains(&spec);) {
    const ServiceSpec* dependent = pending.back();
    pending.pop_back();
    for (const Dependency& dependency : dependencies_of(dependent->labels)) {
      const ServiceSpec* next = find_dependency_spec(snapshot, *dependent, dependency.name, spec);
      if (next != nullptr && reached_from.emplace(next, dependent).second) pending.push_back(next);
    }
  }
  if (!reached_from.contains(&spec)) return {};
  std::vector<std::string_view> cycle{spec.name};
  for (const ServiceSpec* at = reached_from.at(&spec); at != &spec; at = reached_from.at(at)) cycle.push_back(at->name);
  cycle.push_back(spec.name);
  std::ranges::reverse(cycle);
  return fail(ErrorKind::invalid, "label {} would make a cycle, in which nothing could start: {}; remove one of these",
              after_label, join(cycle, " after "));
}

std::optional<UnmetDependency> find_unmet_dependency(const Snapshot& snapshot, const Service& service) {
  const std::vector<Dependency> dependencies = dependencies_of(service.spec.labels);
  if (dependencies.empty()) return std::nullopt;
  const bool is_first_start = !service.has_restored_spec && !any_current_task(snapshot, service, has_started);
  for (const auto& [name, only_started] : dependencies) {
    const Service* dependency = find_dependency(snapshot, service.spec, name);
    std::optional<UnmetDependency> unmet;
    if (dependency == nullptr && is_first_start) {
      unmet = {
          fmt::format("waiting for {}, which does not exist; create it, or correct the label {}", name, after_label),
          true};
    } else if (dependency != nullptr && !dependency->job_status) {
      unmet = check_service_dependency(snapshot, *dependency, only_started, is_first_start);
    } else if (is_first_start) {
      unmet = check_job_dependency(snapshot, *dependency, only_started);
    }
    if (unmet) return unmet;
  }
  return std::nullopt;
}

Batch hold_for_dependencies(const Snapshot& snapshot, std::set<TaskId>& tasks, const Context& context) {
  Batch batch;
  const std::set<ServiceId>& dependents = snapshot.label_index().with_label(after_label);
  if (dependents.empty()) return batch;
  std::map<ServiceId, std::optional<UnmetDependency>> unmet;
  std::erase_if(tasks, [&](const TaskId& id) {
    const Task& task = *snapshot.find(id);
    // A drain must not wait for a dependency that it has stopped itself.
    const bool takes_over = task.origin == TaskOrigin::move && live_predecessor_of(snapshot, task) != nullptr;
    if (!dependents.contains(task.service) || takes_over) return false;
    const auto [known, is_new] = unmet.try_emplace(task.service);
    if (is_new) known->second = find_unmet_dependency(snapshot, *snapshot.find(task.service));
    if (known->second)
      hold_back(batch, task, {TaskReason::waiting_for_dependency, known->second->text}, snapshot, context);
    return known->second.has_value();
  });
  return batch;
}

bool may_affect_dependencies(const Snapshot& snapshot, const Diff& diff) {
  const auto had_dependencies = [](const Change<Service>& change) {
    return change.before && change.before->spec.labels.contains(std::string{after_label});
  };
  if (snapshot.label_index().with_label(after_label).empty())
    return std::ranges::any_of(diff.of<Service>(), had_dependencies);
  const auto has_progressed = [](const Change<Task>& change) { return is_assigned(change.latest()); };
  return !diff.of<Service>().empty() || !diff.of<Node>().empty() ||
         std::ranges::any_of(diff.of<Task>(), has_progressed);
}

}  // namespace shoal::plan
