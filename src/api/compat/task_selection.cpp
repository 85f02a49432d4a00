#include "api/compat/task_selection.hpp"

#include <algorithm>

#include "api/filters/filters.hpp"
#include "model/state/lookup.hpp"
#include "model/state/outdated.hpp"

namespace shoal::api {
namespace {

// `docker stack rm --detach=false` counts the replies that hold a terminal task, and spins forever if it overshoots.
bool is_shown(const Snapshot& snapshot, const Task& task) {
  return !is_terminal(task.status.state) || find_undeleted(snapshot, task.service) != nullptr;
}

// The progress bar of a global service waits for a running task on every node that has a listed one.
bool is_on_unavailable_node(const Snapshot& snapshot, const Service& service, const Task& task) {
  if (!service.spec.mode.global && !service.spec.mode.global_job) return false;
  const Node* node = snapshot.find(task.node);
  return node == nullptr || node->status.state == NodeState::down || node->spec.availability == Availability::drain;
}

// Applies the filters to many tasks. Whatever depends on the size of a spec is worked out once for each template.
class TaskFilter {
 public:
  TaskFilter(const Filters& filters, const Snapshot& snapshot) : filters_(filters), snapshot_(snapshot) {}

  bool allows(const Task& task) {
    return filters_.allows("desired-state", to_string(task.desired)) &&
           filters_.allows_prefix_of("id", task.id.text.view()) && allows_template_of(task) &&
           (!filters_.has("name") ||
            filters_.allows_prefix_of("name", task_name(task, snapshot_.task_template_of(task)))) &&
           (!filters_.has("_up-to-date") || is_up_to_date(task));
  }

 private:
  bool allows_template_of(const Task& task) {
    if (!filters_.has("runtime") && !filters_.has("label")) return true;
    const auto [verdict, is_new] = templates_.try_emplace(task.task_template);
    if (is_new) {
      const TaskTemplate& task_template = snapshot_.task_template_of(task);
      verdict->second = filters_.allows("runtime", to_string(task_template.spec.runtime)) &&
                        filters_.allows_labels("label", task_template.service_labels);
    }
    return verdict->second;
  }

  bool is_up_to_date(const Task& task) {
    const Service* service = snapshot_.find(task.service);
    if (service == nullptr || is_on_unavailable_node(snapshot_, *service, task)) return false;
    OutdatedCheck& is_outdated = outdated_checks_.try_emplace(service->id, snapshot_, *service).first->second;
    return !is_outdated(task);
  }

  const Filters& filters_;
  const Snapshot& snapshot_;
  std::map<TaskTemplateId, bool> templates_;
  std::map<ServiceId, OutdatedCheck> outdated_checks_;
};

template <class T>
Result<std::set<Id<T>>> resolve_all(const Snapshot& snapshot, const Filters::Values& references,
                                    Result<const T*> (*look_up)(const Snapshot&, std::string_view)) {
  std::set<Id<T>> ids;
  for (const std::string& reference : references) {
    const auto object = look_up(snapshot, reference);
    if (!object) return propagate(object);
    ids.insert((*object)->id);
  }
  return ids;
}

// Also finds a deleted predecessor by its ID: it still has tasks, and Traefik asks for them.
Result<const Service*> look_up_task_owner(const Snapshot& snapshot, std::string_view reference) {
  if (const Service* service = snapshot.find(ServiceId{std::string{reference}})) return service;
  return look_up_service(snapshot, reference);
}

// Before it deletes a service by ID, Terraform lists the tasks by the service's name alone, and then fails unless those
// containers stop. While two generations share the name, it may mean either, and the predecessor's containers keep
// running for a while. So this exact query gets an empty list, whichever client sends it.
bool is_ambiguous_pre_delete_query(const Snapshot& snapshot, const Filters& filters, std::string_view text,
                                   const ClientQuirks& quirks) {
  const Filters::Values& references = filters.values("service");
  if (references.size() != 1 || !Filters::parse(text, {"service"})) return false;
  const auto service = look_up_service(snapshot, *references.begin());
  if (!service || shown_name(**service) != *references.begin()) return false;
  const auto may_be_meant = [&quirks](const Service* member) {
    return !is_deleted(*member) || (quirks.counts_repeated_predecessors && member->replacement.was_repeated);
  };
  return std::ranges::count_if(snapshot.generations_of(**service), may_be_meant) > 1;
}

Result<> check_desired_states(const Filters& filters) {
  for (const std::string& state : filters.values("desired-state")) {
    if (parse_enum<TaskState>(state)) continue;
    return fail(ErrorKind::invalid, "invalid filter 'desired-state={}'; use running, ready, complete or shutdown",
                state);
  }
  return {};
}

}  // namespace

Result<std::vector<Ptr<Task>>> select_tasks(const Snapshot& snapshot, std::string_view filters_text,
                                            const ClientQuirks& quirks) {
  const auto filters = Filters::parse(
      filters_text, {"id", "name", "service", "node", "label", "desired-state", "runtime", "_up-to-date"});
  if (!filters) return propagate(filters);
  if (const auto known = check_desired_states(*filters); !known) return propagate(known);
  const auto services = resolve_all(snapshot, filters->values("service"), look_up_task_owner);
  if (!services) return propagate(services);
  const auto nodes = resolve_all(snapshot, filters->values("node"), look_up_node);
  if (!nodes) return propagate(nodes);

  std::vector<Ptr<Task>> selected;
  if (is_ambiguous_pre_delete_query(snapshot, *filters, filters_text, quirks)) return selected;
  TaskFilter filter{*filters, snapshot};
  const auto select_from = [&](const Table<Task>& tasks) {
    for (const auto& [id, task] : tasks) {
      const bool on_node = nodes->empty() || nodes->contains(task->node);
      if (on_node && is_shown(snapshot, *task) && filter.allows(*task)) selected.push_back(task);
    }
  };
  if (!services->empty()) {
    for (const ServiceId& service : *services) {
      select_from(snapshot.tasks_of(quirks.lists_serving_generation_only
                                        ? serving_generation_of(snapshot, *snapshot.find(service)).id
                                        : service));
    }
  } else if (!nodes->empty()) {
    for (const NodeId& node : *nodes) select_from(snapshot.tasks_on(node));
  } else {
    select_from(snapshot.all<Task>());
  }
  return selected;
}

Result<const Task*> look_up_shown_task(const Snapshot& snapshot, std::string_view reference) {
  auto task = look_up_task(snapshot, reference);
  if (task && !is_shown(snapshot, **task)) return fail(ErrorKind::not_found, "task {} not found", reference);
  return task;
}

}  // namespace shoal::api
