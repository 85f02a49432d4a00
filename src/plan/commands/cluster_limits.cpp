#include "plan/commands/cluster_limits.hpp"

#include "plan/commands/rpc_error.hpp"

namespace shoal::plan {

Result<> check_cluster_limits(const Snapshot& snapshot, const Batch& batch) {
  const ServiceTotals& before = snapshot.service_totals();
  ServiceTotals after = before;
  for (const auto& [id, service] : batch.writes<Service>()) after.replace(snapshot.find(id), service.get());

  const std::size_t nodes = snapshot.all<Node>().size();
  if (after.tasks_on(nodes) > std::max(before.tasks_on(nodes), max_cluster_tasks)) {
    return refuse_for_now(
        "the cluster's services can have at most {} tasks in all, and this would make {} (a task with many networks, "
        "mounts or host ports counts as several); ask for fewer, or scale down or remove another service",
        max_cluster_tasks, after.tasks_on(nodes));
  }
  if (after.ports > std::max(before.ports, max_cluster_ports)) {
    return refuse_for_now(
        "the cluster's services can publish at most {} ports in all, and this would make {}; publish fewer, or attach "
        "a service that needs a large range to the host network",
        max_cluster_ports, after.ports);
  }
  return {};
}

}  // namespace shoal::plan
