// Chooses a backend for a new connection to a VIP, a retired address or a published port.
#pragma once

#include "flows.h"

// Changes the destination in `to` to that backend. False if there is none.
INLINE bool use_backend(const struct backend_key* key, struct tuple* to) {
  const struct socket_address* backend = bpf_map_lookup_elem(&backends, key);
  if (!backend) return false;
  // A task that is balanced to itself would otherwise reply to itself directly.
  if (backend->address == to->source) to->source = to->destination;
  to->destination = backend->address;
  if (backend->port) to->destination_port = backend->port;
  return true;
}

INLINE bool balance(struct socket_address address, const struct frontend* frontend, struct tuple* to) {
  const struct backend_key key = {address, bpf_get_prandom_u32() % frontend->backends};
  return use_backend(&key, to);
}

INLINE bool balance_for_task(const struct member* client, struct tuple* to) {
  const struct socket_address address = {.address = to->destination};
  const struct frontend* frontend = bpf_map_lookup_elem(&frontends, &address);
  if (!frontend || (frontend->is_retired && frontend->retired_from == client->service)) return true;
  return frontend->backends > 0 && frontend->network == client->network && balance(address, frontend, to);
}

INLINE bool balance_for_outsider(struct tuple* to) {
  const struct socket_address address = {to->destination, to->destination_port};
  const struct frontend* frontend = bpf_map_lookup_elem(&frontends, &address);
  return frontend && frontend->backends > 0 && balance(address, frontend, to);
}

// Whether a flow expects the replies to a connection that reaches its server with this tuple.
INLINE bool is_taken(struct tuple to) {
  const struct flow_key reply = {reversed(to)};
  return find_flow(&reply);
}

// Whether any choice of a backend may give the connection a tuple that is taken. It is a global function, so that the
// verifier walks its loop only once, and such a function takes only numbers.
__noinline int is_any_backend_taken(__be32 source, __be32 destination, __u32 source_port, __u32 destination_port,
                                    __u32 frontend_port) {
  enum { max_checked_backends = 256 };
  for (__u32 index = 0; index < max_checked_backends; ++index) {
    const struct backend_key key = {{destination, frontend_port}, index};
    struct tuple to = {source, destination, source_port, destination_port};
    if (!use_backend(&key, &to)) return false;
    if (is_taken(to)) return true;
  }
  return true;
}

// Whether nftables could give a new connection the tuple of a flow. The replies to its SYN would then never reach it.
INLINE bool may_clash_in_nftables(struct tuple tuple, bool is_to_published_port) {
  return is_taken(tuple) ||
         is_any_backend_taken(tuple.source, tuple.destination, tuple.source_port, tuple.destination_port,
                              is_to_published_port ? tuple.destination_port : 0);
}
