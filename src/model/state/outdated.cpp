#include "model/state/outdated.hpp"

#include "base/text.hpp"
#include "model/labels/host_options.hpp"
#include "model/labels/port_access.hpp"
#include "model/validate/labels.hpp"

namespace shoal {
namespace {

// Terraform sends Env in a new order every time. Order matters only between entries of one key, where the last wins.
void sort_by_key(std::vector<std::string>& env) {
  std::multimap<std::string_view, std::string_view> by_key;
  for (const std::string& entry : env) by_key.emplace(cut(entry, '=').before, entry);
  std::vector<std::string> sorted;
  sorted.reserve(env.size());
  for (const auto& [key, entry] : by_key) sorted.emplace_back(entry);
  env = std::move(sorted);
}

// Terraform reads back the number that was chosen for an ingress port, and names it in its next update.
EndpointSpec with_numbers_of(const EndpointSpec& later, EndpointSpec earlier) {
  for (std::size_t i = 0; i < std::min(earlier.ports.size(), later.ports.size()); ++i) {
    PortConfig& port = earlier.ports[i];
    if (port.mode == PublishMode::ingress && port.published == 0) port.published = later.ports[i].published;
  }
  return earlier;
}

// What a service's labels decide when a task is made, and cannot change while it runs.
auto label_effects_on_tasks(const Labels& labels, const EndpointSpec& endpoint) {
  return std::tuple{wants_read_only_api(labels), host_options_of(labels),
                    restricted_ports(labels, endpoint, PublishMode::host, endpoint.ports)};
}

}  // namespace

bool is_same_spec(ServiceSpec one, ServiceSpec other) {
  for (ServiceSpec* spec : {&one, &other}) {
    sort_by_key(spec->task.container.env);
    if (spec->task.networks.empty()) spec->task.networks = spec->networks;
    spec->networks.clear();
  }
  return one == other;
}

bool has_same_template(const ServiceSpec& one, const ServiceSpec& other) {
  const auto template_of = [](const ServiceSpec& spec) {
    TaskSpec task = spec.task;
    task.networks = networks_of(spec);
    sort_by_key(task.container.env);
    return task;
  };
  return template_of(one) == template_of(other) && label_effects_on_tasks(one.labels, endpoint_of(one)) ==
                                                       label_effects_on_tasks(other.labels, endpoint_of(other));
}

bool is_outdated(const Snapshot& snapshot, const Service& service, const Task& task) {
  return OutdatedCheck{snapshot, service}(task);
}

OutdatedCheck::OutdatedCheck(const Snapshot& snapshot, const Service& service)
    : snapshot_(snapshot), current_(make_task_template(service)), selector_(service.spec.task.placement) {
  sort_by_key(current_.spec.container.env);
}

bool OutdatedCheck::operator()(const Task& task) {
  const auto [known, is_new] = differences_.try_emplace(task.task_template);
  if (is_new) known->second = compare(snapshot_.task_template_of(task));
  if (known->second != Difference::placement) return known->second == Difference::more;
  const Node* node = is_assigned(task) ? snapshot_.find(task.node) : nullptr;
  return node == nullptr || !selector_.admits(*node);
}

OutdatedCheck::Difference OutdatedCheck::compare(const TaskTemplate& task_template) const {
  TaskSpec spec = task_template.spec;
  sort_by_key(spec.container.env);
  const auto placement = std::exchange(spec.placement, current_.spec.placement);
  if (spec != current_.spec || with_numbers_of(current_.endpoint, task_template.endpoint) != current_.endpoint ||
      task_template.pins != current_.pins ||
      label_effects_on_tasks(task_template.service_labels, task_template.endpoint) !=
          label_effects_on_tasks(current_.service_labels, current_.endpoint))
    return Difference::more;
  return placement == current_.spec.placement ? Difference::none : Difference::placement;
}

TaskTemplate make_task_template(const Service& service) {
  TaskTemplate task_template{.service = service.id,
                             .service_name = service.spec.name,
                             .service_labels = service.spec.labels,
                             .spec = service.spec.task,
                             .endpoint = endpoint_of(service.spec),
                             .pins = service.pins};
  task_template.spec.networks = networks_of(service.spec);
  return task_template;
}

}  // namespace shoal
