// How the nodes of an import recognise each other, with no token.
//
// Each node makes a key, and signs a certificate for it with the key that Swarm gave the node. It then presents both
// certificates. So Shoal never stores Swarm's own key, which autolock may protect, and Swarm would not accept the new
// one.
#pragma once

#include "io/net/tls.hpp"
#include "protocol/credentials.hpp"

namespace shoal::migration {

[[nodiscard]] Result<protocol::Credentials> delegate(const protocol::Credentials& of_swarm);

struct SecureLink {
  io::StreamPtr stream;
  protocol::Principal peer;
};

// Both fail unless the peer is a node of the same Swarm. `connect_to_manager` also fails for a worker.
Async<Result<SecureLink>> accept_enrolled_node(io::StreamPtr plain, protocol::Credentials own);
Async<Result<SecureLink>> connect_to_manager(HostPort address, protocol::Credentials own);

}  // namespace shoal::migration
