#include "model/reports/status.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "model/access/visibility.hpp"

namespace shoal {
namespace {

std::string shown_role(const Node& node) {
  if (!node.manager_address) return "worker";
  if (node.leads) return "leader";
  return node.is_reachable ? "manager" : "unreachable manager";
}

NodeSummary summarize_node(const Snapshot& snapshot, const Node& node) {
  const auto runs = [](const auto& entry) {
    return entry.second->status.state == TaskState::running && !entry.second->is_abandoned;
  };
  return {node.description.hostname,
          node.id,
          shown_role(node),
          node.status.state,
          node.spec.availability,
          node.release.version.empty() ? "0.1.0" : node.release.version,
          node.description.engine.version,
          static_cast<std::uint64_t>(std::ranges::count_if(snapshot.tasks_on(node.id), runs))};
}

void add_service_to(StackSummary& stack, const Snapshot& snapshot, const Service& service) {
  ++stack.services;
  if (is_job(service.spec.mode)) return;
  const ServiceStatus counts = count_tasks(snapshot, service);
  stack.running += counts.running;
  stack.desired += counts.desired;
  const UpdateState update = service.update_status ? service.update_status->state : UpdateState::completed;
  const bool is_settled =
      update == UpdateState::completed || (update == UpdateState::rollback_completed && service.rollback_cause.empty());
  if (counts.running >= counts.desired && is_settled) return;
  std::string& note =
      stack.notes.emplace_back(fmt::format("{} {}/{}", service.spec.name, counts.running, counts.desired));
  if (!is_settled) note += fmt::format(" {}", update);
}

}  // namespace

ServiceStatus count_tasks(const Snapshot& snapshot, const Service& service) {
  const ServiceMode& mode = service.spec.mode;
  ServiceStatus status;
  if (mode.replicated) status.desired = mode.replicated->replicas;
  if (mode.replicated_job) status.desired = mode.replicated_job->max_concurrent.value_or(1);
  for (const auto& [id, task] : snapshot.tasks_of(service.id)) {
    if (service.job_status && task->job_iteration != service.job_status->iteration) continue;
    const bool completed = is_job(mode) && task->status.state == TaskState::complete;
    if (completed) ++status.completed;
    if (task->status.state == TaskState::running && !task->is_abandoned) ++status.running;
    if ((mode.global || mode.global_job) && is_wanted(task->desired) && !completed) ++status.desired;
  }
  return status;
}

ClusterStatus summarize_cluster(const Snapshot& snapshot, const Rights& rights) {
  ClusterStatus status;
  for (const auto& [id, node] : snapshot.all<Node>()) status.nodes.push_back(summarize_node(snapshot, *node));
  std::ranges::sort(status.nodes, {}, &NodeSummary::hostname);
  std::map<std::string, StackSummary> stacks;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    if (!holds_name(*service) || !may_see(rights, *service)) continue;
    const std::string stack = stack_of(service->spec.labels);
    add_service_to(stacks.try_emplace(stack, stack).first->second, snapshot, *service);
  }
  for (auto& [name, stack] : stacks) {
    std::ranges::sort(stack.notes);
    status.stacks.push_back(std::move(stack));
  }
  return status;
}

Fields<NodeSummary> NodeSummary::fields() {
  return {field<&NodeSummary::hostname>("Hostname", always),
          field<&NodeSummary::id>("ID"),
          field<&NodeSummary::role>("Role"),
          field<&NodeSummary::state>("State", always),
          field<&NodeSummary::availability>("Availability", always),
          field<&NodeSummary::version>("Version"),
          field<&NodeSummary::engine_version>("EngineVersion", always),
          field<&NodeSummary::tasks>("Tasks", always)};
}

Fields<StackSummary> StackSummary::fields() {
  return {field<&StackSummary::name>("Name", always), field<&StackSummary::services>("Services", always),
          field<&StackSummary::running>("RunningTasks", always), field<&StackSummary::desired>("DesiredTasks", always),
          field<&StackSummary::notes>("Notes", always)};
}

Fields<ClusterStatus> ClusterStatus::fields() {
  return {field<&ClusterStatus::nodes>("Nodes", always), field<&ClusterStatus::stacks>("Stacks", always),
          field<&ClusterStatus::findings>("Findings")};
}

}  // namespace shoal
