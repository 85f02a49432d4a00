// What `shoal status` shows, and the counts of `docker service ls`.
#pragma once

#include "model/finding.hpp"
#include "model/state/snapshot.hpp"

namespace shoal {

struct ServiceStatus {
  std::uint64_t running = 0;
  std::uint64_t desired = 0;
  std::uint64_t completed = 0;

  bool operator==(const ServiceStatus&) const = default;
};

ServiceStatus count_tasks(const Snapshot& snapshot, const Service& service);

struct NodeSummary {
  std::string hostname;
  NodeId id;
  std::string role;  // "leader", "manager", "unreachable manager" or "worker".
  NodeState state = NodeState::unknown;
  Availability availability = Availability::active;
  std::string version;
  std::string engine_version;
  std::uint64_t tasks = 0;

  static Fields<NodeSummary> fields();
};

// Jobs count as services, and their tasks do not count.
struct StackSummary {
  std::string name;  // Empty for the services that are in no stack.
  std::uint64_t services = 0;
  std::uint64_t running = 0;
  std::uint64_t desired = 0;
  std::vector<std::string> notes;  // One for each service that lacks tasks, or whose update has not completed.

  static Fields<StackSummary> fields();
};

struct ClusterStatus {
  std::vector<NodeSummary> nodes;
  std::vector<StackSummary> stacks;
  std::optional<Findings> findings;  // The doctor's. Absent for a client that sees only some stacks.

  static Fields<ClusterStatus> fields();
};

// Without the findings.
ClusterStatus summarize_cluster(const Snapshot& snapshot, const Rights& rights);

}  // namespace shoal
