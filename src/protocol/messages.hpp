// The messages between nodes. The first message of a connection says what it is for. An agent dials a manager with:
//
//   Join          gets CertificateIssued or Refused, and ends. It is the only one that needs no certificate.
//   Hello         opens the node's session. The leader sends the whole view, and then its changes.
//   Duplicate     gets Refused, and ends.
//   Tunnel        answers a SendLogs, a SendImage or a ConnectNode. Raw bytes follow.
//   RecordAudit   gets Done.
//   SendImage     gets Tunnel.
//   HealthCheck   gets Refused if the caller is not a member, and otherwise nothing.
//
// A manager that does not lead answers each of those with NotLeader. Any manager answers ReadCluster with a Tunnel.
// The holder of a grant dials the same port, and speaks HTTP instead. On the peer port, managers dial each other with:
//
//   Raft          raw bytes follow, between their etcds.
//   HealthCheck   gets Health.
//   JoinEtcd      gets Done.
//   StoreKeys     gets StoreKeys, or Done with a fault.
//   Submit        gets Done, SendLogs and ConnectNode get Tunnel, and Examine gets Diagnosed; or each gets NotLeader.
//
// The names on the wire are in wire.cpp. They differ from the types' names, and must not change.
#pragma once

#include <variant>

#include "base/json.hpp"
#include "model/finding.hpp"
#include "model/objects/audit_entry.hpp"
#include "model/objects/release.hpp"
#include "model/view/view.hpp"

namespace shoal::protocol {

// An Error on its way to another node.
struct Fault {
  int status = 0;
  std::string message;

  static Fault of(const Error& error) { return {static_cast<int>(error.kind), error.message}; }
  Failure failure() const { return Failure{{error_kind_of(status), message}}; }
  static Fields<Fault> fields();
};

// From an agent

// Whether the node could be a manager: the reply to PromotionCheck, and part of Join.
struct PromotionCheckResult {
  HostPort address;            // What it would advertise. If the host is empty, its source address.
  std::optional<Fault> fault;  // Why it cannot be a manager.

  static Fields<PromotionCheckResult> fields();
};

struct Join {
  std::string token;
  std::string public_key;
  NodeDescription description;
  Availability availability = Availability::active;
  PromotionCheckResult promotion_check;  // Always sent: a token does not show which role it gives.
  Release release;

  static Fields<Join> fields();
};

struct Hello {
  std::optional<Ipv4> data_address;  // If none, the one that the manager sees the node come from.
  bool answers_probes = false;
  bool is_pinned = false;  // This and `leader_address` are as in Node.
  std::optional<Ipv4> leader_address;
  Release release;       // Empty from a node of 0.1.0, as are the rest.
  std::string instance;  // Random for each run of the daemon.
  ViewVersion seen;      // The last view that the node has acted on.
  // The node takes no view of this epoch, because it has seen the store go back in time. Zero if there is none.
  std::uint64_t refused_epoch = 0;

  static Fields<Hello> fields();
};

// Sent instead of Hello by a machine that was refused as the clone of another, so that the doctor knows that it is
// still there.
struct Duplicate {
  static Fields<Duplicate> fields();
};

// The first message of a session after Hello.
struct NodeReport {
  std::optional<NodeDescription> description;  // None until the engine has answered.
  std::vector<std::string> problems;
  bool has_lost_engine = false;             // The engine is away for so long that the tasks should move.
  bool is_engine_away = false;              // The engine is away now, so the node should get no new tasks.
  std::optional<NetworkInfo> network_info;  // None until the node has read its addresses.
  std::uint64_t epoch = 0;                  // The epoch of the view that `strays` was compared with.
  std::vector<Ipv4> strays;                 // Addresses of tasks that the view does not know.
  std::optional<VolumeReport> volumes;      // None until the engine has listed them.
  std::map<std::string, bool> devices;      // Whether it has each of those that its view asks about.

  bool operator==(const NodeReport&) const = default;
  static Fields<NodeReport> fields();
};

struct Statuses {
  std::map<TaskId, TaskStatus> tasks;

  static Fields<Statuses> fields();
};

// The node's kernel now acts on the view of this revision.
struct Applied {
  Revision revision = 0;

  static Fields<Applied> fields();
};

// Asks for a certificate for a new key.
struct Renew {
  std::string public_key;

  static Fields<Renew> fields();
};

// Asks for an address for an attached container. The lease then shows in the view, or LeaseRefused comes back.
struct RequestLease {
  LeaseId id;
  std::string network;  // As a client wrote it.
  std::optional<Ipv4> address;

  static Fields<RequestLease> fields();
};

// The container that holds each of these leases now. A lease without one is given back.
struct LeaseHolders {
  std::map<LeaseId, std::optional<AttachedContainer>> leases;

  static Fields<LeaseHolders> fields();
};

struct Examined {
  std::string id;
  Findings findings;
  std::vector<PathReport> paths;
  std::optional<Duration> clock_skew;      // How far the node's wall clock is ahead of the leader's, if it knows.
  std::vector<FastPathReport> fast_paths;  // One at most.

  static Fields<Examined> fields();
};

struct CpuMeasured {
  std::string id;
  std::map<TaskId, double> cores;

  static Fields<CpuMeasured> fields();
};

// Sent by a node that has been promoted, so that the other managers can trust it.
struct RegisterPeerCertificate {
  std::string peer_certificate;

  static Fields<RegisterPeerCertificate> fields();
};

struct Leaving {
  static Fields<Leaving> fields();
};

struct Tunnel {
  std::string id;
  std::optional<Fault> fault;  // If set, no bytes follow.

  static Fields<Tunnel> fields();
};

// Asks for a connection to the manager's API, with the rights of a task that has shoal.api=read.
struct ReadCluster {
  static Fields<ReadCluster> fields();
};

// The calls and refusals that the node's API has seen.
struct RecordAudit {
  static constexpr std::size_t max_entries = 100;

  std::vector<AuditEntry> entries;
  Timestamp sent_at;  // By the same clock as the entries, so that the leader can convert their times to its own.

  static Fields<RecordAudit> fields();
};

// From a manager

struct CertificateIssued {
  std::string certificate;
  std::string trusted;

  static Fields<CertificateIssued> fields();
};

struct Refused {
  std::string reason;
  bool removed = false;         // The node is no member any more, and its tasks' addresses may go to others.
  ViewVersion view_version;     // The state that the manager judged by; a deposed leader's may be stale.
  bool is_duplicate = false;    // Another machine is connected as this node. `removed` is set too.
  bool is_rolled_back = false;  // The manager's store lacks writes that nodes have acted on.

  static Fields<Refused> fields();
};

inline constexpr std::string_view rolled_back_reason =
    "the manager's data was replaced by an older copy, so this node keeps its tasks and takes no changes; put the "
    "current data back. If it is back already, or is lost, run `docker swarm init --force-new-cluster` on the manager, "
    "which goes on from the data that it has now, and stops the tasks that this data does not know";

// The request has not been acted on.
struct NotLeader {
  std::vector<HostPort> leader;  // Empty if there is none.

  static Fields<NotLeader> fields();
};

// Asks whether the node could be a manager. It answers with PromotionCheckResult.
struct PromotionCheck {
  static Fields<PromotionCheck> fields();
};

struct LeaseRefused {
  LeaseId id;
  Fault fault;

  static Fields<LeaseRefused> fields();
};

struct WholeView {
  View view;

  static Fields<WholeView> fields();
};

// Every connected node has applied this revision.
struct Settled {
  Revision revision = 0;

  static Fields<Settled> fields();
};

struct SendLogs {
  std::string tunnel;
  TaskId task;
  std::string query;  // For the engine's logs call.

  static Fields<SendLogs> fields();
};

// Asks for the archive of a local image. A node asks the leader, and the leader asks the agents of managers.
struct SendImage {
  std::string tunnel;
  std::string image;  // Its ID.

  static Fields<SendImage> fields();
};

// Asks for the CPU use of these tasks over the next few seconds. The node answers with CpuMeasured.
struct MeasureCpu {
  static constexpr Duration interval = 4s;

  std::string id;
  std::set<TaskId> tasks;

  static Fields<MeasureCpu> fields();
};

// Asks for a connection to the node's API, as an admin.
struct ConnectNode {
  std::string tunnel;
  NodeId node;

  static Fields<ConnectNode> fields();
};

// Asks the node to compare its view with its engine and its kernel. It answers with Examined.
struct Examine {
  std::string id;

  static Fields<Examine> fields();
};

// Between managers

struct Raft {
  static Fields<Raft> fields();
};

struct HealthCheck {
  static Fields<HealthCheck> fields();
};

struct Health {
  bool has_store = false;   // If not, the manager waits for JoinEtcd.
  bool is_in_step = false;  // It has just read through the quorum.
  std::string trouble;

  static Fields<Health> fields();
};

// The node has been added to etcd, and is to start its own.
struct JoinEtcd {
  std::vector<std::string> other_members;
  Bytes store_key;
  std::string unlock_key;

  static Fields<JoinEtcd> fields();
};

// As a request, it holds the keys that the receiver is to save. The reply holds all the keys that the receiver then
// has.
struct StoreKeys {
  std::vector<Bytes> keys;

  static Fields<StoreKeys> fields();
};

struct Submit {
  Json command;  // See commands.hpp.
  Actor actor;

  static Fields<Submit> fields();
};

// If there is no fault, the other fields are the CommandResult of a Submit.
struct Done {
  std::optional<Fault> fault;
  std::string id;
  std::vector<std::string> warnings;
  Revision revision = 0;

  static Fields<Done> fields();
};

struct Diagnosed {
  Diagnosis diagnosis;

  static Fields<Diagnosed> fields();
};

// From both: the manager sends at least one each period, and the agent echoes each once. While a long message is
// arriving, the agent also sends heartbeats of its own, whose period is zero.
struct Heartbeat {
  Duration period{};
  std::uint64_t epoch = 0;
  std::optional<Timestamp> wall_time;  // The leader's. A leader of 0.1.0 sends none.
  bool takes_fragments = false;        // As Feature::message_fragments, for the leader.

  static Fields<Heartbeat> fields();
};

inline constexpr Duration max_heartbeat_interval = 1s;

// Each side gives up on a connection that stays silent for this many periods.
inline constexpr int missed_heartbeats = 3;

// A message of a type that a later release added. Receivers skip it.
struct Unknown {
  static Fields<Unknown> fields();
};

using Message =
    std::variant<Unknown, Join, Hello, NodeReport, Statuses, Applied, Renew, Leaving, Tunnel, CertificateIssued,
                 Refused, WholeView, ViewChanges, Settled, SendLogs, Heartbeat, RequestLease, LeaseHolders,
                 LeaseRefused, Examine, Examined, NotLeader, PromotionCheck, PromotionCheckResult,
                 RegisterPeerCertificate, Raft, HealthCheck, Health, JoinEtcd, Submit, Done, Diagnosed, StoreKeys,
                 Duplicate, ConnectNode, ReadCluster, RecordAudit, SendImage, MeasureCpu, CpuMeasured>;

}  // namespace shoal::protocol
