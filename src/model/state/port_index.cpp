#include "model/state/port_index.hpp"

namespace shoal {

void PortIndex::enter(const Change<Service>& change) {
  if (change.before && change.after && change.before->ports == change.after->ports) return;
  if (change.before) set_ports(*change.before, false);
  if (change.after) set_ports(*change.after, true);
}

void PortIndex::enter(const Change<Task>& change) {
  const bool held = change.before && occupies_node(*change.before);
  const bool holds = change.after && occupies_node(*change.after);
  if (held && holds && change.before->host_ports == change.after->host_ports) return;
  if (held) count_ports(*change.before, -1);
  if (holds) count_ports(*change.after, 1);
}

const std::set<ServiceId>& PortIndex::publishers(PortKey port, PublishMode mode) const {
  return (mode == PublishMode::ingress ? in_ingress_mode_ : in_host_mode_).at(port);
}

std::vector<ServiceId> PortIndex::holders(PortKey port) const {
  std::vector<ServiceId> services;
  if (const auto found = holding_tasks_.find(port); found != holding_tasks_.end()) {
    for (const auto& [service, tasks] : found->second) services.push_back(service);
  }
  return services;
}

std::uint32_t PortIndex::next_unused(PortKey port) const {
  const auto used = used_.find(port.protocol);
  return used != used_.end() ? static_cast<std::uint32_t>(used->second.next_free(port.number)) : port.number;
}

void PortIndex::set_ports(const Service& service, bool is_present) {
  for (const PortConfig& port : service.ports) {
    if (port.published == 0) continue;
    (port.mode == PublishMode::ingress ? in_ingress_mode_ : in_host_mode_).set(key_of(port), service.id, is_present);
    refresh(key_of(port));
  }
}

void PortIndex::count_ports(const Task& task, int step) {
  for (const PortConfig& port : task.host_ports) {
    auto& counts = holding_tasks_[key_of(port)];
    counts[task.service] += step;
    if (counts[task.service] == 0) counts.erase(task.service);
    if (counts.empty()) holding_tasks_.erase(key_of(port));
    refresh(key_of(port));
  }
}

void PortIndex::refresh(PortKey port) {
  if (in_ingress_mode_.at(port).empty() && in_host_mode_.at(port).empty() && !holding_tasks_.contains(port)) {
    used_[port.protocol].erase(port.number, port.number);
  } else {
    used_[port.protocol].insert(port.number, port.number);
  }
}

}  // namespace shoal
