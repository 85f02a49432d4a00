// A service: what the user asked for, and what the cluster gave it.
#pragma once

#include "base/address.hpp"
#include "model/objects/blob.hpp"
#include "model/objects/port.hpp"
#include "model/objects/task_spec.hpp"

namespace shoal {

struct Replicated {
  std::uint64_t replicas = 1;

  bool operator==(const Replicated&) const = default;
  static Fields<Replicated> fields();
};

struct ReplicatedJob {
  std::optional<std::uint64_t> max_concurrent;
  std::optional<std::uint64_t> total_completions;

  bool operator==(const ReplicatedJob&) const = default;
  static Fields<ReplicatedJob> fields();
};

// Exactly one member is set in a stored service.
struct ServiceMode {
  std::optional<Replicated> replicated;
  std::optional<Flag> global;
  std::optional<ReplicatedJob> replicated_job;
  std::optional<Flag> global_job;

  bool operator==(const ServiceMode&) const = default;
  static Fields<ServiceMode> fields();
};

enum class ModeKind { replicated, global, replicated_job, global_job };
constexpr auto names(ModeKind /*kind*/) { return std::array{"replicated", "global", "replicated-job", "global-job"}; }

ModeKind kind_of(const ServiceMode& mode);
inline bool is_job(const ServiceMode& mode) { return mode.replicated_job || mode.global_job; }

enum class FailureAction { pause, proceed, rollback };
constexpr auto names(FailureAction /*action*/) { return std::array{"pause", "continue", "rollback"}; }

enum class UpdateOrder { stop_first, start_first };
constexpr auto names(UpdateOrder /*order*/) { return std::array{"stop-first", "start-first"}; }

struct UpdateConfig {
  std::uint64_t parallelism = 0;  // 0 is all at once.
  Duration delay{};
  FailureAction failure_action = FailureAction::pause;
  Duration monitor{};
  double max_failure_ratio = 0;
  UpdateOrder order = UpdateOrder::stop_first;

  bool operator==(const UpdateConfig&) const = default;
  static Fields<UpdateConfig> fields();
};

// Used when a service has no UpdateConfig or RollbackConfig. Its `monitor` is also used when a config's is zero.
inline constexpr UpdateConfig default_update_config{.parallelism = 1, .monitor = 5s};

struct ServiceSpec {
  std::string name;
  Labels labels;
  TaskSpec task;
  ServiceMode mode;
  std::optional<UpdateConfig> update;
  std::optional<UpdateConfig> rollback;
  std::vector<NetworkAttachment> networks;  // Deprecated, but docker-py sends it. `task.networks` wins.
  std::optional<EndpointSpec> endpoint;

  bool operator==(const ServiceSpec&) const = default;
  static Fields<ServiceSpec> fields();
};

// The networks that the service's tasks join.
const std::vector<NetworkAttachment>& networks_of(const ServiceSpec& spec);

inline constexpr std::string_view stack_label = "com.docker.stack.namespace";
// The stack that a service with these labels belongs to, or "". It is cut to the length that a stack's name can have.
std::string stack_of(const Labels& service_labels);

// The spec's endpoint, or the default one.
const EndpointSpec& endpoint_of(const ServiceSpec& spec);

struct VirtualIp {
  NetworkId network;
  Cidr address;

  bool operator==(const VirtualIp&) const = default;
  static Fields<VirtualIp> fields();
};

enum class UpdateState { updating, paused, completed, rollback_started, rollback_paused, rollback_completed };
constexpr auto names(UpdateState /*state*/) {
  return std::array{"updating", "paused", "completed", "rollback_started", "rollback_paused", "rollback_completed"};
}

struct UpdateStatus {
  UpdateState state = UpdateState::updating;
  std::optional<Timestamp> started_at;
  std::optional<Timestamp> completed_at;
  std::string message;

  bool operator==(const UpdateStatus&) const = default;
  static Fields<UpdateStatus> fields();
};

// Counters for the update or rollback in progress.
struct UpdateTally {
  std::uint64_t slots = 0;  // The number of slots to replace when the update began.
  std::uint64_t failures = 0;
  TaskId last_failure;
  // The service's version when the update began, if scaling has raised it since. Zero otherwise.
  Revision began = 0;
  std::uint64_t displaced = 0;      // The old tasks that had to stop first in spite of start-first.
  bool has_standby_failed = false;  // The update then makes no more standbys.

  bool operator==(const UpdateTally&) const = default;
  static Fields<UpdateTally> fields();
};

struct JobStatus {
  std::uint64_t iteration = 0;
  Timestamp last_execution;

  bool operator==(const JobStatus&) const = default;
  static Fields<JobStatus> fields();
};

// The state of a job that has the label shoal.cron. Its times are wall time, like those of a schedule.
struct ScheduleStatus {
  Timestamp checked_until;             // No tick up to this moment is still to be run.
  std::optional<Timestamp> next_tick;  // Absent if the leader lacks the time zone.
  bool is_running = false;             // Tasks are made only while this is set.
  bool is_queued = false;              // Another run follows this one.
  std::uint64_t skipped_ticks = 0;     // During this run.

  bool operator==(const ScheduleStatus&) const = default;
  static Fields<ScheduleStatus> fields();
};

// See plan/orchestrator/rebalance.hpp.
struct RebalanceStatus {
  std::uint64_t nodes = 0;  // A digest of the nodes over which shoal.rebalance last spread the service.
  Revision began = 0;       // The revision that began the rebalancing under way. Zero if there is none.

  bool empty() const { return *this == RebalanceStatus{}; }
  bool operator==(const RebalanceStatus&) const = default;
  static Fields<RebalanceStatus> fields();
};

// What to tell users about the tasks of each task template that wait for an address or a node. The text is the same for
// all of them and changes with the nodes, so it is stored once.
struct WaitTexts {
  std::map<TaskTemplateId, std::string> no_address;
  std::map<TaskTemplateId, std::string> no_node;

  bool empty() const { return no_address.empty() && no_node.empty(); }
  bool operator==(const WaitTexts&) const = default;
  static Fields<WaitTexts> fields();
};

struct Service {
  ServiceId id;
  Meta meta;
  ServiceSpec spec;
  std::optional<ServiceSpec> previous_spec;
  std::string registry_auth;  // The X-Registry-Auth header. Never shown to a client.
  std::string previous_registry_auth;
  std::vector<PortConfig> ports;  // The spec's ports, in order, with a number allocated for each ingress port.
  std::vector<VirtualIp> virtual_ips;
  std::optional<UpdateStatus> update_status;
  std::optional<JobStatus> job_status;
  UpdateTally update_tally;
  Pins pins;
  Pins previous_pins;
  // The names by which the client gave its networks, kept for clients that expect to read them back in place of IDs.
  std::map<NetworkId, std::string> network_names;
  Replacement replacement;
  // A newer generation has taken over, so this one has no tasks unless the name returns to it.
  bool is_retired = false;
  // Why its last update was rolled back automatically, or empty. Unlike `update_status`, this outlasts scaling.
  std::string rollback_cause;
  std::optional<ScheduleStatus> schedule;
  RebalanceStatus rebalance;
  // A rollback brought its spec back. That runs no job again, so its tasks wait for none.
  bool has_restored_spec = false;
  WaitTexts wait_texts;  // Read through `shown_error`. An entry may outlast the wait that it explains.

  bool operator==(const Service&) const = default;
  static Fields<Service> fields();
};

// Such a change concerns only the readers of tasks: nothing has to be planned for it, and it is no event.
bool differ_only_in_wait_texts(const Service& before, const Service& after);

}  // namespace shoal
