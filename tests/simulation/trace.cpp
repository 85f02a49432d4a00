#include "simulation/trace.hpp"

#include "base/log.hpp"

namespace shoal::simulation {
namespace {

std::string_view word_if(bool holds, std::string_view word) { return holds ? word : ""; }

std::string summarize(const Snapshot& /*state*/, const Node& node) {
  return fmt::format("node {} ({}): {} {} {}{}{}{}{} {}", node.description.hostname, node.id, node.spec.role,
                     node.spec.availability, node.status.state, word_if(node.fenced, " fenced"),
                     word_if(node.manager_address.has_value(), " listed"), word_if(node.is_reachable, " reachable"),
                     word_if(node.leads, " leads"), node.status.message);
}

std::string summarize(const Snapshot& /*state*/, const Service& service) {
  const UpdateConfig update = service.spec.update.value_or(UpdateConfig{});
  return fmt::format("service {} ({}): {} of {}, {} by {}, {} ports{}{}{} {}", service.spec.name, service.id,
                     service.spec.mode.replicated.value_or(Replicated{}).replicas, service.spec.task.container.image,
                     update.order, update.parallelism, service.ports.size(), word_if(is_replaced(service), " replaced"),
                     word_if(service.is_retired, " retired"), word_if(is_deleted(service), " deleted"),
                     service.update_status.value_or(UpdateStatus{}).message);
}

std::string summarize(const Snapshot& state, const Task& task) {
  const Node* node = state.find(task.node);
  const TaskTemplate& task_template = state.task_template_of(task);
  std::string text = fmt::format(
      "task {} ({}, template {}) on {}: {}, desired {}", task_name(task, task_template), task.origin, task_template.id,
      node != nullptr ? node->description.hostname : "no node", task.status.state, task.desired);
  for (const Interface& interface : task.interfaces) text += fmt::format(", at {}", interface.address.address);
  if (!task.predecessor.empty()) text += fmt::format(", succeeds {}", task.predecessor);
  if (task.reason != TaskReason::none) text += fmt::format(", {}", task.reason);
  return fmt::format("{}{} {}", text, word_if(task.is_abandoned, ", abandoned"), shown_error(state, task));
}

template <class T>
void trace_changes(const Snapshot& state, const Diff& diff) {
  for (const Change<T>& change : diff.of<T>()) {
    log::debug("revision {}: {}", state.revision(),
               change.after ? summarize(state, *change.after) : fmt::format("{} is erased", change.before->id));
  }
}

}  // namespace

void trace_commit(const Snapshot& state, const Diff& diff) {
  trace_changes<Node>(state, diff);
  trace_changes<Service>(state, diff);
  trace_changes<Task>(state, diff);
}

}  // namespace shoal::simulation
