// What `shoal top` shows.
#pragma once

#include <vector>

#include "base/error.hpp"
#include "model/state/snapshot.hpp"

namespace shoal {

struct Usage {
  double cpu = 0;  // In cores.
  std::uint64_t memory_bytes = 0;
  // On all of the container's links, in bytes a second.
  std::uint64_t received = 0;
  std::uint64_t sent = 0;

  static Fields<Usage> fields();
};

// One node's answer.
using TaskUsages = std::map<TaskId, Usage>;

// A task, or the sum of a service's or a node's tasks.
struct UsageRow {
  std::string name;
  std::string node;  // For a task: its node's host name.
  std::uint64_t tasks = 0;
  Usage usage;
  // A node's capacity, or a task's limits. Zero if there is none.
  double cpu_limit = 0;
  std::uint64_t memory_limit = 0;
  std::string error;  // For a node: why its tasks are missing.

  static Fields<UsageRow> fields();
};

// Each list is in descending order of CPU use.
struct UsageReport {
  std::vector<UsageRow> nodes;
  std::vector<UsageRow> services;
  std::vector<UsageRow> tasks;

  static Fields<UsageReport> fields();
};

// A node is believed only about its own tasks.
UsageReport summarize_usage(const Snapshot& snapshot, const std::map<NodeId, Result<TaskUsages>>& answers,
                            const Rights& rights);

}  // namespace shoal
