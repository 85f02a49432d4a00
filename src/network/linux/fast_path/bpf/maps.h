// The fast path's maps. abi.h has their keys and values. The daemon sets the sizes of those that it fills.
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "abi.h"

#define INLINE static __always_inline

#define MAP(name, kind, key_type, value_type, size, flags) \
  struct {                                                 \
    __uint(type, BPF_MAP_TYPE_##kind);                     \
    __type(key, key_type);                                 \
    __type(value, value_type);                             \
    __uint(max_entries, size);                             \
    __uint(map_flags, flags);                              \
  } name SEC(".maps")

MAP(settings, ARRAY, __u32, struct settings, 1, 0);
MAP(members, HASH, __be32, struct member, 1, BPF_F_NO_PREALLOC);
MAP(frontends, HASH, struct socket_address, struct frontend, 1, BPF_F_NO_PREALLOC);
MAP(backends, HASH, struct backend_key, struct socket_address, 1, BPF_F_NO_PREALLOC);
// The ports of local tasks that outside clients may reach through other nodes. The values are unused.
MAP(published, HASH, struct socket_address, __u32, 1, BPF_F_NO_PREALLOC);
// By the mark that selects the same route for nftables.
MAP(routes, HASH, __u32, struct hop, 1, BPF_F_NO_PREALLOC);
// For the NIC stage: the addresses that peers send VXLAN from, each with the address of this node that they send to.
MAP(peers, HASH, __be32, __be32, 1, BPF_F_NO_PREALLOC);

// Not an LRU map, which would evict idle connections. The daemon deletes the entries that have expired.
MAP(flows, HASH, struct flow_key, struct flow, 2 * max_flows, BPF_F_NO_PREALLOC);
// How many entries `flows` has. Only the programs add and delete them.
MAP(flow_entries, ARRAY, __u32, __s32, 1, 0);
// Nonzero while new connections may be added to `flows`.
MAP(accepting, ARRAY, __u32, __u32, 1, 0);

struct datagram {
  __be32 source;
  __be32 destination;
  __u32 id;
};
// The tuple in the first fragment of each datagram, for the fragments that follow it.
MAP(fragments, LRU_HASH, struct datagram, struct tuple, 1024, 0);

INLINE const struct settings* get_settings(void) {
  const __u32 only = 0;
  return bpf_map_lookup_elem(&settings, &only);
}

INLINE bool is_accepting(void) {
  const __u32 only = 0;
  const __u32* value = bpf_map_lookup_elem(&accepting, &only);
  return value && *value;
}

INLINE const struct member* find_member(__be32 address) { return bpf_map_lookup_elem(&members, &address); }

INLINE const struct hop* find_route(__u32 mark) { return bpf_map_lookup_elem(&routes, &mark); }
