// The NIC stage: VXLAN without the kernel's VXLAN link, and so without the host's IP stack and firewall.
//
// Packets cross between the router and the host on the uplink. A mark tells them from the uplink's other traffic,
// whose marks the kernel clears as it crosses.
#pragma once

#include <linux/if_packet.h>
#include <linux/pkt_cls.h>
#include <linux/udp.h>

#include "packet.h"

enum {
  decapsulated_mark = 0x52000000,
  encapsulated_mark = 0x53000000,  // Plus the index of the NIC to send on.
  nic_mask = 0x00ffffff,
};
enum { ecn_mask = 0x03, ecn_capable = 0x02, congestion_experienced = 0x03, vxlan_has_id = 0x08000000 };

// What VXLAN inserts between a frame's Ethernet header and its IP header.
struct tunnel_headers {
  struct iphdr ip;
  struct udphdr udp;
  __be32 flags;
  __be32 id;
  struct ethernet ethernet;
};
enum { tunnel_overhead = offsetof(struct tunnel_headers, ethernet) + ETH_HLEN };

// For a frame that is ready for the VXLAN link. Returns TC_ACT_UNSPEC if it is unchanged, and that link must take it.
INLINE int encapsulate(struct __sk_buff* skb, const struct packet* packet, const struct hop* hop,
                       const struct settings* settings) {
  const __u32 size = skb->len - ETH_HLEN + tunnel_overhead;
  const __u32 hash = bpf_get_hash_recalc(skb);
  const __u64 layers = BPF_F_ADJ_ROOM_FIXED_GSO | BPF_F_ADJ_ROOM_ENCAP_L3_IPV4 | BPF_F_ADJ_ROOM_ENCAP_L4_UDP |
                       BPF_F_ADJ_ROOM_ENCAP_L2_ETH | BPF_F_ADJ_ROOM_ENCAP_L2(ETH_HLEN);
  if (size > 0xffff || hop->underlay.nic > nic_mask ||
      bpf_skb_adjust_room(skb, tunnel_overhead, BPF_ADJ_ROOM_MAC, layers))
    return TC_ACT_UNSPEC;
  const __u8 ecn = packet->ip.tos & ecn_mask;
  struct tunnel_headers outer = {
      .ip = {.version = IPVERSION,
             .ihl = sizeof outer.ip / 4,
             .tos = ecn == congestion_experienced ? ecn_capable : ecn,  // RFC 3168, section 9.1.1.
             .tot_len = bpf_htons(size),
             .id = bpf_get_prandom_u32(),
             .ttl = default_ttl,
             .protocol = IPPROTO_UDP,
             .saddr = hop->underlay.source,
             .daddr = hop->underlay.destination},
      .udp = {.source = bpf_htons(settings->first_source_port + (hash % settings->source_ports)),
              .dest = settings->vxlan_port,
              .len = bpf_htons(size - sizeof outer.ip)},
      .flags = bpf_htonl(vxlan_has_id),
      .id = settings->vxlan_id,
      .ethernet = packet->ethernet};
  outer.ip.check = checksum(&outer.ip, sizeof outer.ip);
  if (bpf_skb_store_bytes(skb, ETH_HLEN, &outer, tunnel_overhead, BPF_F_RECOMPUTE_CSUM)) return TC_ACT_SHOT;
  skb->mark = encapsulated_mark | hop->underlay.nic;
  return (int)bpf_redirect_peer(settings->uplink, 0);
}

// Whether a packet on the NIC is VXLAN from a peer that carries TCP for a local task. It then fills `outer`.
INLINE bool is_for_local_task(struct __sk_buff* skb, const struct settings* settings, struct tunnel_headers* outer) {
  if (skb->protocol != bpf_htons(ETH_P_IP) || skb->pkt_type != PACKET_HOST || skb->vlan_present) return false;
  if (bpf_skb_load_bytes(skb, ETH_HLEN, outer, tunnel_overhead)) return false;
  const struct iphdr* ip = &outer->ip;
  if (ip->protocol != IPPROTO_UDP || has_ip_options(ip) || is_fragment(ip) || outer->udp.dest != settings->vxlan_port)
    return false;
  // Only the VXLAN link passes a congestion mark on to the inner packet.
  if ((ip->tos & ecn_mask) == congestion_experienced || outer->flags != bpf_htonl(vxlan_has_id) ||
      outer->id != settings->vxlan_id || outer->ethernet.protocol != bpf_htons(ETH_P_IP))
    return false;
  const __be32* own_address = bpf_map_lookup_elem(&peers, &ip->saddr);
  struct iphdr inner;
  if (!own_address || *own_address != ip->daddr ||
      bpf_skb_load_bytes(skb, ETH_HLEN + tunnel_overhead, &inner, sizeof inner) || inner.protocol != IPPROTO_TCP)
    return false;
  // A packet that GRO has merged stays marked as a tunnel's, so it could not be segmented for another wire.
  const struct member* task = find_member(inner.daddr);
  return task && task->is_fast && task->hop.kind == task_link;
}

INLINE int decapsulate(struct __sk_buff* skb, const struct settings* settings) {
  struct tunnel_headers outer;
  if (!is_for_local_task(skb, settings, &outer) ||
      bpf_skb_adjust_room(skb, -tunnel_overhead, BPF_ADJ_ROOM_MAC, BPF_F_ADJ_ROOM_FIXED_GSO))
    return TC_ACT_UNSPEC;
  if (bpf_skb_store_bytes(skb, 0, &outer.ethernet, ETH_HLEN, 0)) return TC_ACT_SHOT;
  skb->mark = decapsulated_mark;
  return (int)bpf_redirect_peer(settings->host_link, 0);
}
