#include "model/state/service_totals.hpp"

namespace shoal {
namespace {

constexpr std::size_t plain_task_size = 2048;
// What an entry of a list takes in memory besides its text, with its place in the indexes.
constexpr std::size_t copied_entry_size = 128;
constexpr std::size_t usual_template_growth = 128;

std::size_t copied_size(const std::string& text) {
  return copied_entry_size + text.size() + (text.contains("{{") ? usual_template_growth : 0);
}

// Each task has its own addresses, host ports and generic resources, each endpoint its own host name, name servers
// and (once the service is removed) aliases, and each slot its own record of its mounts.
std::size_t size_copied_per_task(const ServiceSpec& spec) {
  const ContainerSpec& container = spec.task.container;
  std::size_t size = networks_of(spec).size() * copied_entry_size + copied_size(container.hostname);
  for (const NetworkAttachment& attachment : networks_of(spec)) {
    for (const std::string& alias : attachment.aliases) size += sizeof(std::string) + alias.size();
  }
  for (const PortConfig& port : endpoint_of(spec).ports) {
    if (port.mode == PublishMode::host) size += copied_size(port.name);
  }
  for (const Mount& mount : container.mounts) {
    if (!mount.read_only) size += copied_size(mount.source);
  }
  if (container.dns) {
    for (const std::string& server : container.dns->nameservers) size += copied_size(server);
  }
  if (!spec.task.resources || !spec.task.resources->reservations) return size;
  for (const GenericResource& resource : spec.task.resources->reservations->generic) {
    if (resource.discrete) size += copied_size(resource.discrete->kind);
    if (resource.named) size += copied_size(resource.named->kind) + resource.named->value.size();
  }
  return size;
}

ServiceTotals share_of_totals(const Service* service) {
  if (service == nullptr || service->is_retired) return {};
  const ServiceMode& mode = service->spec.mode;
  const std::uint64_t weight = 1 + size_copied_per_task(service->spec) / plain_task_size;
  // The generations of a service share their ports.
  ServiceTotals totals{.ports = holds_name(*service) ? service->ports.size() : 0};
  if (mode.replicated) {
    totals.tasks = weight * mode.replicated->replicas;
  } else if (mode.replicated_job) {
    // A job's completed tasks stay in the store until it runs again.
    totals.tasks = weight * mode.replicated_job->total_completions.value_or(1);
  } else {
    totals.tasks_per_node = weight;
  }
  return totals;
}

}  // namespace

void ServiceTotals::replace(const Service* before, const Service* after) {
  const ServiceTotals removed = share_of_totals(before);
  const ServiceTotals added = share_of_totals(after);
  tasks += added.tasks - removed.tasks;
  tasks_per_node += added.tasks_per_node - removed.tasks_per_node;
  ports += added.ports - removed.ports;
}

}  // namespace shoal
