// Tracks the connections that the fast path carries. Each has two entries in `flows`, one for each direction.
//
// A connection belongs either to the fast path or to conntrack, from its SYN on. Neither sees the other's table, so
// both could give a connection the same tuple towards its server. A new flow is therefore tentative: if anything but
// an answer to its SYN comes back, the tuple is in use, and the flow is abandoned to conntrack. Conntrack cannot
// notice the opposite case, so a full table keeps a reserve for connections whose tuple a flow may have.
#pragma once

#include <asm-generic/errno-base.h>

#include "packet.h"

INLINE __u32 now(void) { return bpf_ktime_get_coarse_ns() / 1000000000; }

INLINE bool is_same_tuple(const struct tuple* one, const struct tuple* other) {
  return one->source == other->source && one->destination == other->destination &&
         one->source_port == other->source_port && one->destination_port == other->destination_port;
}

INLINE struct flow* find_flow(const struct flow_key* key) { return bpf_map_lookup_elem(&flows, key); }

INLINE __s32* entry_count(void) {
  const __u32 only = 0;
  return bpf_map_lookup_elem(&flow_entries, &only);
}

INLINE bool has_only_reserve_left(void) {
  const __s32* entries = entry_count();
  return entries && *entries >= 2 * (max_flows - reserved_flows);
}

INLINE void count_entry(__s32 change) {
  __s32* entries = entry_count();
  if (entries) __sync_fetch_and_add(entries, change);
}

// Returns zero or a negative errno.
INLINE int add_entry(const struct flow_key* key, const struct flow* flow) {
  const int failure = (int)bpf_map_update_elem(&flows, key, flow, BPF_NOEXIST);
  if (failure == 0) count_entry(1);
  return failure;
}

INLINE void delete_entry(const struct flow_key* key) {
  if ((int)bpf_map_delete_elem(&flows, key) == 0) count_entry(-1);
}

// Null if the other direction has been deleted, or by now belongs to another connection.
INLINE struct flow* opposite_of(const struct flow* flow) {
  struct flow* opposite = find_flow(&flow->opposite);
  return opposite && opposite->id == flow->id ? opposite : NULL;
}

INLINE void forget(const struct flow_key* key, const struct flow* flow) {
  if (opposite_of(flow)) delete_entry(&flow->opposite);
  delete_entry(key);
}

// The client's entry stays, so that a repeated SYN goes to nftables instead of meeting the same conflict.
INLINE void abandon(const struct flow_key* key, struct flow* flow) {
  struct flow* opposite = opposite_of(flow);
  struct flow* request = flow->is_reply ? opposite : flow;
  if (request) request->is_abandoned = true;
  if (flow->is_reply) delete_entry(key);
  if (!flow->is_reply && opposite) delete_entry(&flow->opposite);
}

// Whether a segment with SYN belongs to a later connection than the flow that it has matched.
INLINE bool is_superseded(const struct flow* flow, const struct packet* packet) {
  const struct flow_state* state = &flow->state;
  if (state->is_reset || (state->has_client_closed && state->has_server_closed)) return true;
  return !state->is_answered && !flow->is_reply && packet->flags == syn && packet->tcp.seq != flow->id;
}

// Whether the packet is a part of some other connection that has the flow's tuple.
INLINE bool is_conflict(const struct flow* flow, const struct packet* packet) {
  if (!flow->is_tentative || flow->state.is_answered || packet->kind != segment || packet->flags & syn) return false;
  if (!(packet->flags & rst)) return true;
  // A refusal acknowledges the SYN, and perhaps the data that came with it.
  return flow->is_reply && !(packet->flags & ack && bpf_ntohl(packet->tcp.ack_seq) - bpf_ntohl(flow->id) <= 0xffff);
}

enum creation { created, no_room, no_port };

// Adds both directions. `request->opposite` is the reply's key, whose port is changed if another flow has that key.
INLINE enum creation create_flow(const struct flow_key* key, struct flow* request) {
  enum { max_attempts = 8, first_port = 1024, ports = 0x10000 - first_port };
  struct flow reply = *request;
  reply.opposite = *key;
  reply.is_reply = true;
  int failure = add_entry(&request->opposite, &reply);
  for (int attempt = 1; attempt < max_attempts && failure == -EEXIST; ++attempt) {
    request->opposite.tuple.destination_port = bpf_htons(first_port + (bpf_get_prandom_u32() % ports));
    request->is_tentative = reply.is_tentative = true;
    failure = add_entry(&request->opposite, &reply);
  }
  if (failure != 0) return failure == -EEXIST ? no_port : no_room;
  if (add_entry(key, request) == 0) return created;
  delete_entry(&request->opposite);
  return no_room;
}

// A FIN or RST that is far from what the other end expects is stray or forged, and that end will ignore it too.
INLINE bool is_in_window(const struct packet* packet, const struct flow* opposite) {
  const __u32 window = 1 << 26;
  return opposite->acknowledged == 0 ||
         bpf_ntohl(packet->tcp.seq) - bpf_ntohl(opposite->acknowledged) + window < 2 * window;
}

// Each field is written on its own, since the two directions may be handled on two processors at once.
INLINE void note_flags(struct flow_state* state, __u8 flags, bool is_reply) {
  if (flags & syn && is_reply) *state = (struct flow_state){.is_answered = true};
  if (flags & fin && is_reply) state->has_server_closed = true;
  if (flags & fin && !is_reply) state->has_client_closed = true;
  if (flags & rst) state->is_reset = true;
}

// `route` leads back to the node that the packet came from, and is zero if it came from a local task.
INLINE void track(struct flow* flow, const struct packet* packet, __u32 route) {
  if (packet->kind != segment) return;
  flow->seen = now();
  if (packet->flags & ack) flow->acknowledged = packet->tcp.ack_seq;
  // Requests may start to arrive by another tunnel, and then replies must follow.
  const bool has_moved = !flow->is_reply && route != flow->reply_route;
  if (!has_moved && !(packet->flags & (syn | fin | rst))) return;
  struct flow* opposite = opposite_of(flow);
  if (!opposite) return;
  if (has_moved) flow->reply_route = opposite->reply_route = route;
  if (!(packet->flags & syn) && !is_in_window(packet, opposite)) return;
  note_flags(&flow->state, packet->flags, flow->is_reply);
  note_flags(&opposite->state, packet->flags, flow->is_reply);
}
