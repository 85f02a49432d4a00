// What services ask of the cluster, in the terms in which the cluster's limits are set.
#pragma once

#include "model/objects/service.hpp"

namespace shoal {

// A task counts once, and once more for every 2 KiB that a manager copies from the spec for each task.
struct ServiceTotals {
  std::uint64_t tasks = 0;           // Replicas, and the completions of replicated jobs.
  std::uint64_t tasks_per_node = 0;  // Of global services and global jobs.
  std::uint64_t ports = 0;

  std::uint64_t tasks_on(std::size_t nodes) const { return tasks + tasks_per_node * nodes; }
  // Takes one service's share out, and puts another in. Either may be null.
  void replace(const Service* before, const Service* after);
};

}  // namespace shoal
