// Tracks the connections that the fast path carries. Each has two entries in `flows`, one for each direction.
//
// A connection belongs either to the fast path or to conntrack, from its SYN on. Neither sees the other's table, so
// both could give a connection the same tuple towards its server. A new flow is therefore tentative: if anything but
// an answer to its SYN comes back, the tuple is in use, and the flow is abandoned to conntrack.
#pragma once

#include <asm-generic/errno-base.h>

#include "packet.h"

INLINE __u32 now(void) { return bpf_ktime_get_coarse_ns() / 1000000000; }

INLINE bool is_same_tuple(const struct tuple* one, const struct tuple* other) {
  return one->source == other->source && one->destination == other->destination &&
         one->source_port == other->source_port && one->destination_port == other->destination_port;
}

INLINE struct flow* find_flow(const struct flow_key* key) { return bpf_map_lookup_elem(&flows, key); }

// Null if the other direction has been deleted, or by now belongs to another connection.
INLINE struct flow* opposite_of(const struct flow* flow) {
  struct flow* opposite = find_flow(&flow->opposite);
  return opposite && opposite->id == flow->id ? opposite : NULL;
}

INLINE void forget(const struct flow_key* key, const struct flow* flow) {
  if (opposite_of(flow)) bpf_map_delete_elem(&flows, &flow->opposite);
  bpf_map_delete_elem(&flows, key);
}

// The client's entry stays, so that a repeated SYN goes to nftables instead of meeting the same conflict.
INLINE void abandon(const struct flow_key* key, struct flow* flow) {
  struct flow* opposite = opposite_of(flow);
  struct flow* request = flow->is_reply ? opposite : flow;
  if (request) request->is_abandoned = true;
  if (flow->is_reply) bpf_map_delete_elem(&flows, key);
  if (!flow->is_reply && opposite) bpf_map_delete_elem(&flows, &flow->opposite);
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
  long failure = bpf_map_update_elem(&flows, &request->opposite, &reply, BPF_NOEXIST);
  for (int attempt = 1; attempt < max_attempts && (int)failure == -EEXIST; ++attempt) {
    request->opposite.tuple.destination_port = bpf_htons(first_port + (bpf_get_prandom_u32() % ports));
    request->is_tentative = reply.is_tentative = true;
    failure = bpf_map_update_elem(&flows, &request->opposite, &reply, BPF_NOEXIST);
  }
  if ((int)failure != 0) return (int)failure == -EEXIST ? no_port : no_room;
  if ((int)bpf_map_update_elem(&flows, key, request, BPF_NOEXIST) == 0) return created;
  bpf_map_delete_elem(&flows, &request->opposite);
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
