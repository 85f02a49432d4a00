// One line of the audit trail, and the client that it is about.
#pragma once

#include "base/enum.hpp"
#include "model/objects/object.hpp"

namespace shoal {

// How a client reached the API, which decides its rights.
enum class Via {
  unknown,      // Shoal itself, or a manager of 0.1.0.
  socket,       // A local socket. The name is the user's ID.
  tcp,          // --listen without TLS.
  certificate,  // --listen with TLS. The name is the certificate's common name.
  grant,        // The name is the grant's.
  read_socket,  // The socket that tasks with shoal.api=read have.
  token,        // A node that joins. The name is the role that its token gives.
  manager,      // A manager, for a client whose rights it has checked and whose call it has recorded.
};
constexpr auto names(Via /*via*/) {
  return std::array{"unknown", "socket", "tcp", "certificate", "grant", "read-socket", "token", "manager"};
}

struct Actor {
  Via via = Via::unknown;
  std::string name;
  std::string address;     // The client's IP address. Empty for a local socket.
  NodeId node;             // Where it reached the API.
  std::string key_digest;  // For a grant: the key that the client has proved to hold.

  bool operator==(const Actor&) const = default;
  static Fields<Actor> fields();
};

// A change is an edit of the cluster's state. A call is any other request that does more than read, such as an exec.
enum class AuditKind { change, call, refusal };
constexpr auto names(AuditKind /*kind*/) { return std::array{"change", "call", "refusal"}; }

// It never holds a request's body, or any part of a spec that could be secret.
struct AuditEntry {
  AuditEntryId id;  // The kind, and the entry's number among those of that kind.
  AuditKind kind = AuditKind::change;
  Timestamp time;  // Wall time, by the leader's clock.
  Actor actor;
  std::string hostname;  // Of the actor's node, which the entry may outlast.
  std::string action;    // Such as "service update" or "POST /containers/web.1/exec".
  std::string target;    // The name of the object or task, if there is one.
  std::string detail;

  bool operator==(const AuditEntry&) const = default;
  static Fields<AuditEntry> fields();
};

// Such as "grant ci".
std::string describe_who(const Actor& actor);
// Such as "192.0.2.7 via n1".
std::string describe_origin(const AuditEntry& entry);
// The action, the target and the detail.
std::string describe_action(const AuditEntry& entry);

}  // namespace shoal
