#include "plan/doctor/label_findings.hpp"

#include <algorithm>

#include "model/labels/cron.hpp"
#include "model/labels/label_text.hpp"
#include "model/labels/port_access.hpp"

namespace shoal::plan {
namespace {

std::optional<Finding> examine_schedule(const Service& job) {
  const std::string& name = job.spec.name;
  if (!job.schedule->next_tick) {
    return Finding{
        .cause = fmt::format("its schedule has stopped, because the leader knows no time zone {}",
                             label_text(job.spec.labels, cron_time_zone_label)),
        .remedy = fmt::format("install tzdata on every manager, and run `docker service update -d {}`", name)};
  }
  if (!job.schedule->is_running || job.schedule->skipped_ticks == 0) return std::nullopt;
  return Finding{.cause = fmt::format("it has skipped {}, because its last run has not ended",
                                      counted(job.schedule->skipped_ticks, "tick")),
                 .remedy = fmt::format("see `docker service ps {}`, and run it less often or set {}=replace", name,
                                       cron_overlap_label)};
}

// Nodes report neither their IPv6 addresses nor those that other machines cannot reach, so such a range may match.
bool may_match_a_node(const Snapshot& snapshot, const IpRange& range) {
  const auto ipv4 = range.as_ipv4();
  if (!ipv4 || !is_routable(ipv4->first())) return true;
  return std::ranges::any_of(snapshot.all<Node>(), [&](const auto& entry) {
    const NetworkInfo& network_info = entry.second->network_info;
    const auto is_inside = [&](Ipv4 address) { return ipv4->contains(address); };
    const auto overlaps = [&](Cidr routed) { return routed.prefix > 0 && ipv4->overlaps(routed); };
    return std::ranges::any_of(network_info.addresses, is_inside) || std::ranges::any_of(network_info.ranges, overlaps);
  });
}

std::optional<Finding> examine_restricted_port(const Snapshot& snapshot, const RestrictedPort& restricted) {
  const auto& [port, access] = restricted;
  const auto may_match = [&](const IpRange& range) { return may_match_a_node(snapshot, range); };
  if (!access.addresses.empty() && std::ranges::none_of(access.addresses, may_match)) {
    return Finding{.cause = fmt::format("port {}/{} is published nowhere, because no node has an address in {}",
                                        port.published, port.protocol, access.addresses.front()),
                   .remedy = "name an address that `ip address` shows on a node, and not one that NAT maps to it"};
  }
  for (const auto& [id, node] : snapshot.all<Node>()) {
    if (port.mode == PublishMode::host || has_feature(node->release, Feature::restricted_ports)) continue;
    return Finding{.cause = fmt::format("port {}/{} is not published on {}, whose release cannot restrict a port",
                                        port.published, port.protocol, node->description.hostname),
                   .remedy = "upgrade Shoal there"};
  }
  return std::nullopt;
}

// A host-mode port is as private as the spec that its task was made from.
std::optional<Finding> examine_outdated_host_ports(const Snapshot& snapshot, const Service& service) {
  const EndpointSpec& endpoint = endpoint_of(service.spec);
  const auto wanted = restricted_ports(service.spec.labels, endpoint, PublishMode::host, endpoint.ports);
  if (wanted.empty()) return std::nullopt;
  for (const auto& [id, task] : snapshot.tasks_of(service.id)) {
    const Node* node = snapshot.find(task->node);
    if (node == nullptr || task->status.state != TaskState::running || task->host_ports.empty() ||
        restricted_host_ports(snapshot.task_template_of(*task)) == wanted)
      continue;
    return Finding{
        .cause = fmt::format("its host-mode ports on {} are not yet as private as its labels say",
                             node->description.hostname),
        .remedy = fmt::format("let the update replace that task; see `docker service ps {}`", service.spec.name)};
  }
  return std::nullopt;
}

std::optional<Finding> examine_restricted_ports(const Snapshot& snapshot, const Service& service) {
  for (const PublishMode mode : {PublishMode::ingress, PublishMode::host}) {
    for (const RestrictedPort& port :
         restricted_ports(service.spec.labels, endpoint_of(service.spec), mode, service.ports)) {
      if (auto finding = examine_restricted_port(snapshot, port)) return finding;
    }
  }
  return examine_outdated_host_ports(snapshot, service);
}

}  // namespace

Findings label_findings(const Snapshot& snapshot) {
  Findings findings;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    if (!holds_name(*service)) continue;
    for (const auto& finding : {service->schedule ? examine_schedule(*service) : std::nullopt,
                                examine_restricted_ports(snapshot, *service)}) {
      if (finding) findings.emplace_back(*finding).subject = "service " + service->spec.name;
    }
  }
  return findings;
}

}  // namespace shoal::plan
