// A task: one attempt to run one container. It never moves and never restarts; another task takes its slot.
#pragma once

#include "base/address.hpp"
#include "model/objects/blob.hpp"
#include "model/objects/port.hpp"
#include "model/objects/task_spec.hpp"

namespace shoal {

// A task's state only ever moves down this list, and so does its desired state.
enum class TaskState {
  created,
  pending,
  assigned,
  accepted,
  preparing,
  ready,
  starting,
  running,
  complete,
  shutdown,
  failed,
  rejected,
  remove,
  orphaned,
};
constexpr auto names(TaskState /*state*/) {
  return std::array{"new",     "pending",  "assigned", "accepted", "preparing", "ready",  "starting",
                    "running", "complete", "shutdown", "failed",   "rejected",  "remove", "orphaned"};
}

// Whether the container has ended for good, or will never start.
constexpr bool is_terminal(TaskState state) { return state > TaskState::running; }

// Whether a task with this desired state is still meant to run. A job's task desires `complete`.
constexpr bool is_wanted(TaskState desired) { return desired <= TaskState::complete; }

struct ContainerStatus {
  std::string container_id;
  int pid = 0;
  int exit_code = 0;

  bool operator==(const ContainerStatus&) const = default;
  static Fields<ContainerStatus> fields();
};

struct TaskStatus {
  Timestamp timestamp;
  TaskState state = TaskState::created;
  std::string message;
  std::string error;  // Why it failed, or why it is not moving. `docker service ps` shows this.
  std::optional<ContainerStatus> container;
  std::vector<PortConfig> exposed_ports;  // The ports that the image exposes. Not shown to clients.
  bool unhealthy = false;                 // It has failed its health check, so it never serves again.

  bool operator==(const TaskStatus&) const = default;
  static Fields<TaskStatus> fields();
};

// An immutable copy of the parts of a service that its tasks use. Tasks share one template, which is kept for as long
// as any of them exists, even after the service is removed.
struct TaskTemplate {
  TaskTemplateId id;
  ServiceId service;
  std::string service_name;
  Labels service_labels;
  TaskSpec spec;  // `networks` is filled in even if the service gave them in the deprecated ServiceSpec field.
  EndpointSpec endpoint;
  Pins pins;

  bool operator==(const TaskTemplate&) const = default;
  static Fields<TaskTemplate> fields();
};

// A task's address on one overlay network.
struct Interface {
  NetworkId network;
  Cidr address;            // With the prefix length of its subnet.
  bool primary = false;    // Has the published ports, and usually the default route. One for each task.
  bool encrypted = false;  // The network is encrypted. Copied here because the task may outlive the network.

  bool operator==(const Interface&) const = default;
  static Fields<Interface> fields();
};

// Why a task was made: its slot was empty, or the task before it ended, had to leave its node, or was outdated.
enum class TaskOrigin { vacancy, restart, move, update };
constexpr auto names(TaskOrigin /*origin*/) { return std::array{"vacancy", "restart", "move", "update"}; }

// Why the planner holds a task back. `status.error` explains it to users; decisions read only this value.
enum class TaskReason {
  none,
  no_address,               // One of its networks has no free address.
  no_node,                  // No node passes the scheduler's filters.
  waiting_for_data,         // The node that has its slot's data cannot take it, and it waits without a time limit.
  failover_delay,           // The same, but it starts on another node once the failover delay has passed.
  waiting_for_task,         // Another task still holds a host port or a volume that it needs.
  backing_off,              // The slot's earlier tasks crashed in a row, so its start is delayed.
  waiting_for_predecessor,  // The slot's previous task has to stop first.
  waiting_for_dependency,   // A service that shoal.after names is not healthy, or such a job has not completed.
};
constexpr auto names(TaskReason /*reason*/) {
  return std::array{"none",
                    "no_address",
                    "no_node",
                    "waiting_for_data",
                    "failover_delay",
                    "waiting_for_task",
                    "backing_off",
                    "waiting_for_predecessor",
                    "waiting_for_dependency"};
}

struct Task {
  TaskId id;
  Meta meta;
  ServiceId service;
  TaskTemplateId task_template;
  std::uint64_t slot = 0;  // From 1 for replicas, from 0 for a replicated job's; 0 in the global modes.
  NodeId node;             // Empty until it is scheduled. A global or rebalancing task has it from the start.
  TaskState desired = TaskState::running;
  TaskStatus status;
  std::vector<Interface> interfaces;               // Held until the state is terminal, then only shown.
  std::vector<PortConfig> host_ports;              // The host-mode ports, each with its number.
  std::vector<GenericResource> generic_resources;  // The node's generic resources that are allocated to this task.
  std::optional<std::uint64_t> job_iteration;
  // The revision that assigned the task, or later the one that told it to stop. Its node waits, for a limited time, for
  // the other nodes to apply that revision before it starts or stops the container.
  Revision barrier_revision = 0;

  // The planner's own state, stored so that a new leader can continue from it.
  Revision created_revision = 0;  // The revision that made it. Unlike a time, it puts a slot's tasks in order.
  TaskOrigin origin = TaskOrigin::vacancy;
  Timestamp start_after;  // The end of its restart delay, or of its wait for a dependency.
  std::optional<Timestamp> running_since;
  std::int64_t reserved_nano_cpus = 0;
  std::int64_t reserved_memory_bytes = 0;
  std::uint32_t crashes = 0;   // How many of the slot's previous tasks crashed in a row, if that set the restart delay.
  std::uint32_t failures = 0;  // How many of them failed in a row, whatever the restart delay. For the doctor.
  bool has_egress = false;     // One of its overlay networks is not internal.
  bool blocked = false;        // `status.error` is the planner's reason for holding it back.
  bool restarts_exhausted = false;  // The restart policy left its slot empty.
  bool is_abandoned = false;        // Its node was down when it should have stopped. No router lets it send any more.
  TaskReason reason = TaskReason::none;  // A task that 0.1.0 held back has a `status.error`, but no reason.
  Timestamp reason_since;                // When `reason` took its current value. Zero while it is none.
  // No node had its local volumes when it was placed, so the volumes that it left are empty unless it ran.
  bool had_no_volume = false;
  bool has_local_networks = false;    // Besides overlays, it is on a network of its node, such as a macvlan one.
  bool yields_default_route = false;  // Its default route, if it has one, comes from such a network.

  // The task that was serving in its slot when it was made, and that goes on serving until this one is prepared.
  TaskId predecessor;
  bool stops_first = false;        // The order is stop-first, so it starts only once its predecessor has stopped.
  bool is_displacing = false;      // It does so in spite of start-first, because it needs what its predecessor holds.
  bool is_overdue = false;         // It did not start in time, and its update has counted that as a failure.
  bool slot_was_unplaced = false;  // The task that an update replaced with it had no node or no address either.
  bool is_rebalancing = false;     // It was made to move its slot to a node with fewer replicas.
  // An update has made it ahead of its slot's turn. It is prepared, but neither starts nor counts in the slot yet.
  bool is_standby = false;
  Timestamp stop_requested_at;  // When it was told to stop. Zero if 0.1.0 did that.
  // The slot's rejections in a row come in rounds, each of which tries a node at most once.
  std::vector<NodeId> rejected_by;     // The nodes of the current round.
  std::uint32_t rejection_rounds = 0;  // How many rounds have begun.

  bool operator==(const Task&) const = default;
  static Fields<Task> fields();
};

// Whether the task has been sent to its node. A global service's task has a `node` even before that.
inline bool is_assigned(const Task& task) { return task.status.state >= TaskState::assigned; }
inline bool occupies_node(const Task& task) { return is_assigned(task) && !is_terminal(task.status.state); }
// Whether it is meant to run and has not ended.
inline bool is_live(const Task& task) { return is_wanted(task.desired) && !is_terminal(task.status.state); }

// Whether it is running, healthy and meant to stay so.
bool is_serving(const Task& task);
// Whether it has been told to run, and its health check has neither passed nor failed yet.
bool is_starting(const Task& task);

// "<service>.<slot>.<task ID>", with the node's ID in place of slot 0. It is also the container's name.
std::string task_name(const Task& task, const TaskTemplate& task_template);

}  // namespace shoal
