// The running totals of what one node's tasks take from it.
#pragma once

#include <set>

#include "model/objects/task.hpp"

namespace shoal {

// A protocol and port number, which only one publisher on a node can bind.
struct PortKey {
  Protocol protocol = Protocol::tcp;
  std::uint16_t number = 0;

  auto operator<=>(const PortKey&) const = default;
};
inline PortKey key_of(const PortConfig& port) { return {port.protocol, port.published}; }

// Counts the tasks that are assigned and not terminal. No table keeps an entry that has fallen to zero.
struct NodeLoad {
  std::int64_t nano_cpus = 0;
  std::int64_t memory_bytes = 0;
  std::map<std::string, std::int64_t> discrete_resources;                       // By kind.
  std::map<std::pair<std::string, std::string>, std::int64_t> named_resources;  // By kind and value.
  std::map<PortKey, std::int64_t> held_ports;
  std::set<TaskId> stopping;

  // These leave out the tasks that were told to stop.
  std::int64_t tasks = 0;
  std::map<ServiceId, std::int64_t> replicas;
  std::map<PortKey, std::int64_t> wanted_ports;

  // Both do nothing for a task that does not occupy its node.
  void add(const Task& task);
  void subtract(const Task& task);
  std::int64_t replicas_of(const ServiceId& service) const;
  // A copy that counts the replicas of these services alone.
  NodeLoad as_seen_by(const std::set<ServiceId>& services) const;
};

}  // namespace shoal
