// Mutual TLS between nodes.
//
// A certificate's dates are not enforced, so that a cluster that was powered off past them comes back. The manager
// has a stronger check: it knows each member's current key, and forgets a key once its renewal is in use.
#pragma once

#include "protocol/channel.hpp"
#include "protocol/credentials.hpp"

namespace shoal::protocol {

// The time allowed for a handshake, and for each message that opens a connection.
inline constexpr Duration opening_timeout = 10s;

// The largest message that a node accepts from a manager.
inline constexpr std::size_t max_manager_message_size = 1 << 30;

struct Caller {
  Channel channel;
  std::optional<Principal> principal;  // None for a node that has yet to join.
  std::optional<Actor> grant_holder;   // Set instead for a client of the API, which sends no messages.
};

// The manager's side of the TLS handshake.
Async<Result<Caller>> accept_node(io::StreamPtr plain, Credentials credentials);

struct Callee {
  Channel channel;
  NodeId manager;
};

// A member's side of the TLS handshake. Fails unless a manager of its cluster answers.
Async<Result<Callee>> dial_manager(HostPort address, Credentials credentials);

// Makes a key, and gets a certificate for it. The token is sent only to a manager of the CA that it vouches for.
// Any manager will do, since it points to the leader.
Async<Result<Credentials>> join_cluster(HostPort address, Join request);

}  // namespace shoal::protocol
