// What only a manager's Raft files have, because Swarm's API never shows it: the data of secrets, the registry
// credentials of services, and the key of the CA.
#pragma once

#include <map>

#include "swarm/raft/keys.hpp"
#include "swarm/raft/log.hpp"

namespace shoal::swarm {

struct RaftObject {
  std::string name;
  std::uint64_t version = 0;
  std::string secret;
  std::string previous_secret;  // The credentials of a service's previous spec.

  bool operator==(const RaftObject&) const = default;
};

using RaftTable = std::map<std::string, RaftObject>;  // By ID.

struct RaftStore {
  RaftTable clusters;
  RaftTable services;
  RaftTable secrets;
  RaftTable volumes;  // Cluster volumes, which hold no secret.
};

// A running manager writes its commit index late, so either of these may be the one that its API shows.
struct RaftStates {
  RaftStore committed;
  RaftStore appended;  // With the entries beyond the commit index.
};

[[nodiscard]] Result<RaftStates> replay(const RaftLog& log, const RaftKeys& keys);

}  // namespace shoal::swarm
