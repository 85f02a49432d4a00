// What nodes say to each other. The worker always dials, and its first message says what the connection is for:
//
//   Join     gets Certified or Refused, and ends. The only one that needs no certificate.
//   Hello    opens the node's session. The manager sends the view whole, then its changes.
//   Tunnel   answers a SendLogs. Raw bytes follow.
#pragma once

#include <variant>

#include "model/finding.hpp"
#include "model/view.hpp"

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

struct Join {
  std::string token;
  std::string public_key;
  NodeDescription description;
  Availability availability = Availability::active;

  static Fields<Join> fields();
};

struct Hello {
  std::optional<Ipv4> data_address;  // If none, the one that the manager sees the node come from.
  bool answers_probes = false;
  bool is_pinned = false;  // These two are as in Node.
  std::optional<Ipv4> dials;

  static Fields<Hello> fields();
};

// The first message of a session after Hello.
struct NodeReport {
  std::optional<NodeDescription> description;  // None until the engine has answered.
  std::vector<std::string> problems;
  bool has_lost_engine = false;  // For long enough that its tasks should run elsewhere.
  bool is_engine_away = false;   // For however long, so that it should get no new ones.
  std::optional<Reach> reach;    // None until the node has looked.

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
struct Guests {
  std::map<LeaseId, std::optional<Guest>> leases;

  static Fields<Guests> fields();
};

struct Examined {
  std::string id;
  Findings findings;
  std::vector<PathReport> paths;

  static Fields<Examined> fields();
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

struct Certified {
  std::string certificate;
  std::string trusted;

  static Fields<Certified> fields();
};

struct Refused {
  std::string reason;
  bool removed = false;  // The node is no member any more, and its tasks' addresses may go to others.

  static Fields<Refused> fields();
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

// From both: the manager sends at least one each period, and the agent echoes it.
struct Heartbeat {
  Duration period{};

  static Fields<Heartbeat> fields();
};

inline constexpr Duration longest_heartbeat_gap = 1s;

// Each side gives up on a connection that stays silent for this many periods.
inline constexpr int missed_heartbeats = 3;

// Of a type that a later release added. Receivers skip it.
struct Unknown {
  static Fields<Unknown> fields();
};

using Message = std::variant<Unknown, Join, Hello, NodeReport, Statuses, Applied, Renew, Leaving, Tunnel, Certified,
                             Refused, WholeView, ViewChanges, Settled, SendLogs, Heartbeat, RequestLease, Guests,
                             LeaseRefused, Examine, Examined>;

}  // namespace shoal::protocol
