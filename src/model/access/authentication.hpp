// The rights that a client has at the moment.
#pragma once

#include "base/error.hpp"
#include "model/state/snapshot.hpp"

namespace shoal {

// Whether the actor's rights depend on the cluster's state, and so can end. All other actors are admins.
inline bool is_revocable(const Actor& actor) { return actor.via == Via::grant || actor.via == Via::read_socket; }

enum class GrantState { valid, expired, ca_rotated };
constexpr auto names(GrantState /*state*/) { return std::array{"valid", "expired", "ca rotated"}; }

GrantState state_of(const Grant& grant, const Cluster& cluster, Timestamp wall_time);

// Fails as `unauthorized` once a revocable actor has no rights left.
[[nodiscard]] Result<Rights> rights_of(const Actor& actor, const Snapshot& snapshot, Timestamp wall_time);

}  // namespace shoal
