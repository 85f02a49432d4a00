// What nodes say to each other. The first message of a connection says what it is for. An agent dials a manager with:
//
//   Join     gets Certified or Refused, and ends. The only one that needs no certificate.
//   Hello    opens the node's session. The leader sends the view whole, then its changes.
//   Tunnel   answers a SendLogs. Raw bytes follow.
//   Inquire  gets Refused if the caller is no member, and otherwise nothing.
//
// A manager that does not lead answers each with Elsewhere. On their own port, managers dial each other with:
//
//   Raft      raw bytes follow, between their etcds.
//   Inquire   gets Health.
//   Invite    gets Done.
//   Submit    gets Done, SendLogs gets Tunnel, and Examine gets Diagnosed; or any of the three gets Elsewhere.
#pragma once

#include <variant>

#include "base/json.hpp"
#include "model/finding.hpp"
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

// Whether the node could be a manager.
struct PromotionCheckResult {
  HostPort address;            // What it would advertise. With no host, where the leader sees it come from.
  std::optional<Fault> fault;  // What stands in the way.

  static Fields<PromotionCheckResult> fields();
};

struct Join {
  std::string token;
  std::string public_key;
  NodeDescription description;
  Availability availability = Availability::active;
  PromotionCheckResult promotion_check;  // A token does not tell its holder which role it gives.

  static Fields<Join> fields();
};

struct Hello {
  std::optional<Ipv4> data_address;  // If none, the one that the manager sees the node come from.
  bool answers_probes = false;
  bool is_pinned = false;  // These two are as in Node.
  std::optional<Ipv4> leader_address;
  Release release;  // Empty from a node of 0.1.0.

  static Fields<Hello> fields();
};

// The first message of a session after Hello.
struct NodeReport {
  std::optional<NodeDescription> description;  // None until the engine has answered.
  std::vector<std::string> problems;
  bool has_lost_engine = false;             // For long enough that its tasks should run elsewhere.
  bool is_engine_away = false;              // For however long, so that it should get no new ones.
  std::optional<NetworkInfo> network_info;  // None until the node has looked.
  std::uint64_t epoch = 0;                  // Of the view that `strays` were found against.
  std::vector<Ipv4> strays;                 // As in Node.
  std::optional<VolumeReport> volumes;      // None until the engine has listed them.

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

// The lease then shows in the view, or LeaseRefused comes back.
struct RequestLease {
  LeaseId id;
  std::string network;  // As a client wrote it.
  std::optional<Ipv4> address;

  static Fields<RequestLease> fields();
};

// Who holds each of these leases now. One that nobody holds is given back.
struct LeaseHolders {
  std::map<LeaseId, std::optional<AttachedContainer>> leases;

  static Fields<LeaseHolders> fields();
};

using AttachmentManager = LeaseHolders;

struct Examined {
  std::string id;
  Findings findings;
  std::vector<PathReport> paths;

  static Fields<Examined> fields();
};

// From a node that has been made a manager.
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

// From a manager

struct CertificateIssued {
  std::string certificate;
  std::string trusted;

  static Fields<CertificateIssued> fields();
};

struct Refused {
  std::string reason;
  bool removed = false;      // The node is no member any more, and its tasks' addresses may go to others.
  ViewVersion view_version;  // What the manager went by. One that has been deposed may not know it yet.

  static Fields<Refused> fields();
};

// The request has not been acted on.
struct NotLeader {
  std::vector<HostPort> leader;  // Empty if there is none.

  static Fields<NotLeader> fields();
};

// The node answers with its Candidacy.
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
  bool has_store = false;   // If not, it waits to be invited.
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

// As a question, it holds the keys that the receiver is to save. The answer holds all that the receiver then has.
struct StoreKeys {
  std::vector<Bytes> keys;

  static Fields<StoreKeys> fields();
};

struct Submit {
  Json command;  // See commands.hpp.

  static Fields<Submit> fields();
};

// If there is no fault, the rest is the receipt of a Submit.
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

// From both: the manager sends at least one each period, and the agent echoes it.
struct Heartbeat {
  Duration period{};
  std::uint64_t epoch = 0;

  static Fields<Heartbeat> fields();
};

inline constexpr Duration longest_heartbeat_gap = 1s;

// Each side gives up on a connection that stays silent for this many periods.
inline constexpr int missed_heartbeats = 3;

// Of a type that a later release added. Receivers skip it.
struct Unknown {
  static Fields<Unknown> fields();
};

using Message =
    std::variant<Unknown, Join, Hello, NodeReport, Statuses, Applied, Renew, Leaving, Tunnel, CertificateIssued,
                 Refused, WholeView, ViewChanges, Settled, SendLogs, Heartbeat, RequestLease, LeaseHolders,
                 LeaseRefused, Examine, Examined, NotLeader, PromotionCheck, PromotionCheckResult,
                 RegisterPeerCertificate, Raft, HealthCheck, Health, JoinEtcd, Submit, Done, Diagnosed, StoreKeys>;

}  // namespace shoal::protocol
