#include "model/state/node_load.hpp"

namespace shoal {
namespace {

template <class Key>
void adjust(std::map<Key, std::int64_t>& totals, const Key& key, std::int64_t amount) {
  const std::int64_t total = totals[key] += amount;
  if (total == 0) totals.erase(key);
}

void count(NodeLoad& load, const Task& task, std::int64_t sign) {
  load.nano_cpus += sign * task.reserved_nano_cpus;
  load.memory_bytes += sign * task.reserved_memory_bytes;
  for (const auto& [named, discrete] : task.generic_resources) {
    if (named) adjust(load.named_resources, {named->kind, named->value}, sign);
    if (discrete) adjust(load.discrete_resources, discrete->kind, sign * discrete->value);
  }
  for (const PortConfig& port : task.host_ports) adjust(load.held_ports, key_of(port), sign);
  if (!is_wanted(task.desired)) return;
  load.tasks += sign;
  adjust(load.replicas, task.service, sign);
  for (const PortConfig& port : task.host_ports) adjust(load.wanted_ports, key_of(port), sign);
}

}  // namespace

void NodeLoad::add(const Task& task) {
  if (!occupies_node(task)) return;
  count(*this, task, 1);
  if (!is_wanted(task.desired)) stopping.insert(task.id);
}

void NodeLoad::subtract(const Task& task) {
  if (!occupies_node(task)) return;
  count(*this, task, -1);
  stopping.erase(task.id);
}

NodeLoad NodeLoad::as_seen_by(const std::set<ServiceId>& services) const {
  NodeLoad copy{nano_cpus, memory_bytes, discrete_resources, named_resources, held_ports, stopping,
                tasks,     {},           wanted_ports};
  for (const ServiceId& service : services) adjust(copy.replicas, service, replicas_of(service));
  return copy;
}

std::int64_t NodeLoad::replicas_of(const ServiceId& service) const {
  const auto found = replicas.find(service);
  return found != replicas.end() ? found->second : 0;
}

}  // namespace shoal
