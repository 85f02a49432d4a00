// Reads and rewrites the headers of TCP segments, and of ICMP errors about them. It makes no decisions.
#pragma once

#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/tcp.h>

#include "maps.h"

enum { dont_fragment = 0x4000, more_fragments = 0x2000, fragment_offset = 0x1fff };
enum { icmp_unreachable = 3, icmp_time_exceeded = 11, icmp_parameter_problem = 12, fragmentation_needed = 4 };
enum { fin = 0x01, syn = 0x02, rst = 0x04, ack = 0x10, urg = 0x20 };
enum { default_ttl = 64, tcp_ip_headers = sizeof(struct iphdr) + sizeof(struct tcphdr) };

// The router's link addresses end in an IP address. See addressing.hpp.
struct mac {
  __u8 prefix[2];
  __be32 address;
} __attribute__((packed));

struct ethernet {
  struct mac destination;
  struct mac source;
  __be16 protocol;
} __attribute__((packed));

struct icmp_error {
  __u8 type;
  __u8 code;
  __sum16 check;
  __be16 unused;
  __be16 mtu;
  struct iphdr quoted_ip;
  __be16 quoted_source_port;
  __be16 quoted_destination_port;
};

enum packet_kind { segment, later_fragment, error };

// A copy of a packet's headers. `ethernet`, `ip` and `tcp` are adjacent, as they are in the packet.
struct packet {
  __u8 kind;
  __u8 flags;  // Of a segment: its TCP flags, without those that say nothing about the connection's state.
  struct ethernet ethernet;
  struct iphdr ip;
  union {
    struct tcphdr tcp;
    struct icmp_error icmp;
  };
  struct tuple tuple;  // For an error, that of the segments which travel the same way.
};

INLINE struct tuple reversed(struct tuple tuple) {
  return (struct tuple){tuple.destination, tuple.source, tuple.destination_port, tuple.source_port};
}

INLINE __u32 transport_offset(const struct packet* packet) { return ETH_HLEN + (packet->ip.ihl * 4); }

INLINE bool has_ip_options(const struct iphdr* ip) { return ip->ihl != sizeof *ip / 4; }

INLINE bool is_fragment(const struct iphdr* ip) { return ip->frag_off & bpf_htons(more_fragments | fragment_offset); }

INLINE __sum16 fold(__u32 sum) {
  sum = (sum & 0xffff) + (sum >> 16);
  return ~(sum + (sum >> 16));
}

// The size must be a multiple of four.
INLINE __sum16 checksum(void* data, __u32 size) { return fold(bpf_csum_diff(NULL, 0, data, size, 0)); }

// What to add to a checksum's complement when a field changes (RFC 1624).
INLINE __u32 difference(__u32 before, __u32 after) {
  return (~before & 0xffff) + (~before >> 16) + (after & 0xffff) + (after >> 16);
}

INLINE void set_addresses(struct iphdr* ip, __be32 source, __be32 destination) {
  ip->check = fold((__u16)~ip->check + difference(ip->saddr, source) + difference(ip->daddr, destination));
  ip->saddr = source;
  ip->daddr = destination;
}

INLINE void decrement_ttl(struct iphdr* ip) {
  ip->check = fold((__u16)~ip->check + (__u16)~bpf_htons(0x0100));
  --ip->ttl;
}

// The combinations that conntrack accepts.
INLINE bool are_valid(__u8 flags) {
  if (flags & syn) return flags == syn || flags == (syn | urg) || flags == (syn | ack);
  if (flags & rst) return (flags & ~ack) == rst;
  return flags & ack;
}

INLINE bool parse_error(struct __sk_buff* skb, struct packet* packet) {
  struct icmp_error* icmp = &packet->icmp;
  if (is_fragment(&packet->ip) || bpf_skb_load_bytes(skb, transport_offset(packet), icmp, sizeof *icmp)) return false;
  const struct iphdr* quoted = &icmp->quoted_ip;
  packet->kind = error;
  packet->tuple = (struct tuple){quoted->daddr, quoted->saddr, icmp->quoted_destination_port, icmp->quoted_source_port};
  return (icmp->type == icmp_unreachable || icmp->type == icmp_time_exceeded || icmp->type == icmp_parameter_problem) &&
         quoted->protocol == IPPROTO_TCP && !has_ip_options(quoted) && quoted->saddr == packet->ip.daddr &&
         !(quoted->frag_off & bpf_htons(fragment_offset));
}

INLINE bool parse_tcp(struct __sk_buff* skb, struct packet* packet) {
  const struct iphdr* ip = &packet->ip;
  const struct datagram datagram = {ip->saddr, ip->daddr, ip->id};
  if (ip->frag_off & bpf_htons(fragment_offset)) {
    const struct tuple* first = bpf_map_lookup_elem(&fragments, &datagram);
    if (!first) return false;
    packet->kind = later_fragment;
    packet->tuple = *first;
    return true;
  }
  struct tcphdr* tcp = &packet->tcp;
  if (has_ip_options(ip) && bpf_skb_load_bytes(skb, transport_offset(packet), tcp, sizeof *tcp)) return false;
  packet->kind = segment;
  packet->flags = (bpf_ntohl(tcp_flag_word(tcp)) >> 16) & (fin | syn | rst | ack | urg);
  packet->tuple = (struct tuple){ip->saddr, ip->daddr, tcp->source, tcp->dest};
  if (is_fragment(ip)) bpf_map_update_elem(&fragments, &datagram, &packet->tuple, BPF_ANY);
  return tcp->doff >= sizeof *tcp / 4 && are_valid(packet->flags);
}

// False for any other kind of packet. `packet` must be zeroed.
INLINE bool parse(struct __sk_buff* skb, struct packet* packet) {
  if (skb->protocol != bpf_htons(ETH_P_IP) || skb->vlan_present) return false;
  // Only the last fragment of a datagram can be shorter.
  if (bpf_skb_load_bytes(skb, 0, &packet->ethernet, ETH_HLEN + tcp_ip_headers) &&
      (bpf_skb_load_bytes(skb, 0, &packet->ethernet, ETH_HLEN + sizeof packet->ip) || !is_fragment(&packet->ip)))
    return false;
  const struct iphdr* ip = &packet->ip;
  if (ip->version != IPVERSION || ip->ihl < sizeof *ip / 4 || ip->ttl == 0) return false;
  if (ip->protocol == IPPROTO_TCP) return parse_tcp(skb, packet);
  return ip->protocol == IPPROTO_ICMP && parse_error(skb, packet);
}

// The size of the IP packet on a wire. For one that is still to be segmented, that of its largest segment.
INLINE __u32 wire_size(const struct __sk_buff* skb, const struct packet* packet) {
  if (skb->gso_size == 0) return bpf_ntohs(packet->ip.tot_len);
  return skb->gso_size + ((packet->ip.ihl + packet->tcp.doff) * 4);
}

// Writes two ports at `offset`, and corrects the checksum at `check`.
INLINE long store_ports(struct __sk_buff* skb, __u32 offset, __u32 check, struct tuple before, struct tuple after) {
  if (before.source_port == after.source_port && before.destination_port == after.destination_port) return 0;
  const __be16 ports[] = {after.source_port, after.destination_port};
  return bpf_l4_csum_replace(skb, check, before.source_port, after.source_port, sizeof(__be16)) |
         bpf_l4_csum_replace(skb, check, before.destination_port, after.destination_port, sizeof(__be16)) |
         bpf_skb_store_bytes(skb, offset, ports, sizeof ports, 0);
}

INLINE long translate_segment(struct __sk_buff* skb, const struct packet* packet, struct tuple to) {
  const struct tuple from = packet->tuple;
  const __u32 check = transport_offset(packet) + offsetof(struct tcphdr, check);
  const __u64 is_address = BPF_F_PSEUDO_HDR | sizeof(__be32);
  long failed = store_ports(skb, transport_offset(packet), check, from, to);
  if (from.source != to.source) failed |= bpf_l4_csum_replace(skb, check, from.source, to.source, is_address);
  if (from.destination != to.destination)
    failed |= bpf_l4_csum_replace(skb, check, from.destination, to.destination, is_address);
  return failed;
}

// The quoted IP header sums to zero before and after, so only the quoted ports change the ICMP checksum.
INLINE long translate_error(struct __sk_buff* skb, struct packet* packet, struct tuple to) {
  const __u32 icmp = transport_offset(packet);
  struct iphdr* quoted = &packet->icmp.quoted_ip;
  set_addresses(quoted, to.destination, to.source);
  return bpf_skb_store_bytes(skb, icmp + offsetof(struct icmp_error, quoted_ip), quoted, sizeof *quoted, 0) |
         store_ports(skb, icmp + offsetof(struct icmp_error, quoted_source_port),
                     icmp + offsetof(struct icmp_error, check), reversed(packet->tuple), reversed(to));
}

// Gives the packet the tuple `to`. The IP header is changed only in the copy, which `store_headers` writes.
INLINE bool translate(struct __sk_buff* skb, struct packet* packet, struct tuple to) {
  long failed = 0;
  if (packet->kind == segment) failed = translate_segment(skb, packet, to);
  if (packet->kind == error) failed = translate_error(skb, packet, to);
  // An error may come from a router on the way. As in conntrack, it keeps that source unless sources are translated.
  set_addresses(&packet->ip, to.source == packet->tuple.source ? packet->ip.saddr : to.source, to.destination);
  return !failed;
}

INLINE bool store_headers(struct __sk_buff* skb, struct packet* packet, const struct hop* hop) {
  __builtin_memcpy(&packet->ethernet.destination, hop->destination_mac, ETH_ALEN);
  __builtin_memcpy(&packet->ethernet.source, hop->source_mac, ETH_ALEN);
  return !bpf_skb_store_bytes(skb, 0, &packet->ethernet, ETH_HLEN + sizeof packet->ip, 0);
}

// Lowers the MSS option of the TCP header at `tcp`, which ends at `end`. It is a global function, so that the verifier
// walks its loop only once.
__noinline int clamp_mss(struct __sk_buff* skb, __u32 tcp, __u32 end, __u32 limit) {
  enum { end_of_options = 0, no_operation = 1, maximum_segment_size = 2, max_options = 40 };
  struct {
    __u8 kind;
    __u8 size;
    __be16 value;
  } option;
  __u32 at = tcp + sizeof(struct tcphdr);
  for (int seen = 0; seen < max_options && at + sizeof option <= end; ++seen) {
    if (bpf_skb_load_bytes(skb, at, &option, sizeof option) || option.kind == end_of_options) return 0;
    if (option.kind == maximum_segment_size && option.size == sizeof option) {
      if (bpf_ntohs(option.value) <= limit) return 0;
      const __be16 clamped = bpf_htons(limit);
      // At an odd offset, the two bytes count towards the checksum the other way round.
      const bool is_odd = (at - tcp) & 1;
      bpf_l4_csum_replace(skb, tcp + offsetof(struct tcphdr, check),
                          is_odd ? __builtin_bswap16(option.value) : option.value,
                          is_odd ? __builtin_bswap16(clamped) : clamped, sizeof clamped);
      return (int)bpf_skb_store_bytes(skb, at + sizeof option - sizeof clamped, &clamped, sizeof clamped, 0);
    }
    at += option.kind == no_operation ? 1 : option.size;
  }
  return 0;
}

// Turns a segment without IP options into the ICMP error "fragmentation needed", from its destination to its source.
INLINE bool turn_into_too_big(struct __sk_buff* skb, struct packet* packet, __u16 mtu) {
  enum { icmp_header = offsetof(struct icmp_error, quoted_ip) };
  struct {
    __u8 type;
    __u8 code;
    __sum16 check;
    __be32 mtu;
    struct iphdr ip;
    struct tcphdr tcp;
  } message = {icmp_unreachable, fragmentation_needed, 0, bpf_htonl(mtu), packet->ip, packet->tcp};
  // If the segment's checksum was left to a network card, the card will still write it, into the quoted header. With
  // a header that sums to zero it writes zero again, and so the ICMP checksum stays right.
  message.tcp.check = 0;
  message.tcp.urg_ptr = 0;
  message.tcp.urg_ptr = checksum(&message.tcp, sizeof message.tcp);
  message.check = checksum(&message, sizeof message);
  packet->ip = (struct iphdr){.version = IPVERSION,
                              .ihl = sizeof packet->ip / 4,
                              .tot_len = bpf_htons(sizeof packet->ip + sizeof message),
                              .ttl = default_ttl,
                              .protocol = IPPROTO_ICMP,
                              .saddr = message.ip.daddr,
                              .daddr = message.ip.saddr};
  packet->ip.check = checksum(&packet->ip, sizeof packet->ip);
  packet->kind = error;
  return !bpf_skb_change_tail(skb, ETH_HLEN + tcp_ip_headers, 0) &&
         !bpf_skb_adjust_room(skb, sizeof packet->ip + icmp_header, BPF_ADJ_ROOM_MAC, 0) &&
         !bpf_skb_store_bytes(skb, ETH_HLEN + sizeof packet->ip, &message, sizeof message, 0);
}
