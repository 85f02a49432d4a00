// The fast path's tc programs. `shoal_route` sees every frame that enters the router, before nftables does.
//
// It takes a TCP connection at its SYN, if the policy allows that connection and it needs nothing that only nftables
// does. It then carries all of that connection's packets, with their fragments and ICMP errors. It passes everything
// else on unchanged, including what the policy forbids, so nftables alone refuses connections.
#include "balancing.h"
#include "vxlan.h"

// The verdict that leaves a packet to any other filter, and then to the IP stack.
enum { pass = TC_ACT_UNSPEC };

// The first two bytes of the link addresses that addressing.hpp describes.
enum { holder_mac = 0x42, router_mac = 0x53 };

// Where a packet has come from.
struct origin {
  enum link_kind kind;
  __u32 route;                  // Leads back there. Zero for a local task.
  __u32 zone;                   // See flow_key.
  const struct member* member;  // The end of the connection that it is from. Null for an outside client.
};

INLINE bool is_mac(const struct mac* mac, __u8 kind, __be32 address) {
  return mac->prefix[0] == 0x02 && mac->prefix[1] == kind && mac->address == address;
}

// False unless nftables would route the frame. It drops forged sources, and switches frames for other next hops.
INLINE bool find_origin(__u32 link, const struct packet* packet, const struct settings* settings,
                        struct origin* origin) {
  const struct ethernet* ethernet = &packet->ethernet;
  const struct iphdr* ip = &packet->ip;
  const struct member* member = origin->member = find_member(packet->tuple.source);
  if (link == settings->uplink) {
    origin->kind = host_link;
    origin->route = settings->outside_route;
    return !member && ip->daddr == settings->router_address;
  }
  if (link == settings->tunnel || link == settings->encrypted_tunnel) {
    enum { node_number_mask = 0x3fff };
    const __u32 node = bpf_ntohl(ethernet->source.address) & node_number_mask;
    origin->kind = link == settings->tunnel ? plain_tunnel : encrypted_tunnel;
    origin->route = link == settings->tunnel ? node : settings->encrypted_routes + node;
    origin->zone = member ? 0 : node;
    const __be32 node_range = settings->node_address & ~bpf_htonl(node_number_mask);
    return is_mac(&ethernet->destination, holder_mac, settings->node_address) &&
           is_mac(&ethernet->source, holder_mac, node_range | bpf_htonl(node));
  }
  origin->kind = task_link;
  return member && member->hop.link == link && ip->saddr == packet->tuple.source &&
         (is_mac(&ethernet->destination, holder_mac, ip->daddr) ||
          is_mac(&ethernet->destination, router_mac, ip->saddr));
}

// Whether packets between these two must stay out of the plain tunnel. One of them is null for an outside client.
INLINE bool must_encrypt(const struct member* one, const struct member* other, const struct settings* settings) {
  if (settings->encrypts_all || (one && one->is_encrypted) || (other && other->is_encrypted)) return true;
  return one ? !other && one->has_encrypted_ports : other && other->has_encrypted_ports;
}

// Nodes' own clients have link-local addresses, which nftables replaces. The kernel routes none of the others.
INLINE bool is_plain_outsider(__be32 address) {
  const __u32 bits = bpf_ntohl(address);
  return bits >> 16 != 0xa9fe && bits >> 24 != 0 && bits >> 24 != 127 && bits >> 24 < 224;
}

// Decides whether the fast path takes a new connection, and gives `to` the tuple with which it reaches its server.
INLINE bool admit(const struct origin* origin, const struct settings* settings, struct tuple* to) {
  const struct member* client = origin->member;
  if (client ? !client->is_fast : !is_plain_outsider(to->source)) return false;
  if (origin->kind == task_link && !(client && balance_for_task(client, to))) return false;
  if (origin->kind == host_link && !balance_for_outsider(to)) return false;
  const struct member* server = find_member(to->destination);
  if (!server || !server->is_fast || server->hop.kind == no_link) return false;
  if (origin->kind == host_link) return true;
  if (origin->kind != task_link) {
    if (server->hop.kind != task_link || !find_route(origin->route)) return false;
    if (origin->kind == plain_tunnel && must_encrypt(client, server, settings)) return false;
  }
  if (client) return client->network == server->network && server->is_open_to_network;
  const struct socket_address port = {to->destination, to->destination_port};
  return bpf_map_lookup_elem(&published, &port);
}

// Hands the packet, whose headers are complete in `packet`, to the next hop.
INLINE int transmit(struct __sk_buff* skb, struct packet* packet, const struct hop* hop, bool fits,
                    const struct settings* settings) {
  // A task addresses its frames to their receivers and not to the router's link, which has marked them as foreign.
  if (skb->pkt_type != PACKET_HOST) bpf_skb_change_type(skb, PACKET_HOST);
  if (!store_headers(skb, packet, hop)) return TC_ACT_SHOT;
  if (hop->underlay.nic != 0 && fits && packet->kind == segment) {
    const int verdict = encapsulate(skb, packet, hop, settings);
    if (verdict != TC_ACT_UNSPEC) return verdict;
  }
  const bool is_veth = hop->kind == task_link || hop->kind == host_link;
  if (is_veth && settings->can_redirect_to_peer) return (int)bpf_redirect_peer(hop->link, 0);
  return (int)bpf_redirect(hop->link, 0);
}

// The hop by a route if there is one, and otherwise the member's own. Null if there is neither.
INLINE const struct hop* find_hop(__u32 route, const struct member* member) {
  const struct hop* hop = route != 0 ? find_route(route) : NULL;
  if (hop) return hop;
  return member && member->hop.kind != no_link ? &member->hop : NULL;
}

// Changes the packet as a router that translates addresses does.
INLINE bool rewrite(struct __sk_buff* skb, struct packet* packet, const struct origin* origin, struct tuple to,
                    const struct hop* hop, const struct settings* settings) {
  if (packet->flags & syn) {
    const struct hop* back = origin->member ? find_hop(0, origin->member) : find_route(settings->outside_route);
    const __u32 mtu = back && back->mtu < hop->mtu ? back->mtu : hop->mtu;
    const __u32 tcp = transport_offset(packet);
    clamp_mss(skb, tcp, tcp + (packet->tcp.doff * 4), mtu - tcp_ip_headers);
  }
  // The router does not count as a hop for a low TTL, or for one of 255.
  if (packet->ip.ttl > settings->max_raised_ttl && packet->ip.ttl != MAXTTL) decrement_ttl(&packet->ip);
  return translate(skb, packet, to);
}

INLINE int forward(struct __sk_buff* skb, struct packet* packet, const struct origin* origin,
                   const struct flow_key* key, struct flow* flow, const struct settings* settings) {
  const struct tuple to = reversed(flow->opposite.tuple);
  const struct member* receiver = flow->is_reply && flow->is_published ? NULL : find_member(to.destination);
  __u32 route = flow->is_reply ? flow->reply_route : 0;
  if (origin->kind == host_link && receiver) route = receiver->encrypted_port_route;
  const struct hop* hop = find_hop(route, receiver);
  if (!hop) {
    // A path may come back. But if the server has gone, or has never answered, nftables can refuse or balance afresh.
    if (flow->is_reply || (receiver && flow->state.is_answered)) return TC_ACT_SHOT;
    forget(key, flow);
    return pass;
  }
  const bool is_secret = must_encrypt(origin->member, receiver, settings);
  if (is_secret && origin->kind == plain_tunnel) return TC_ACT_SHOT;

  const bool fits = wire_size(skb, packet) <= hop->mtu;
  if (!fits && packet->kind == segment && packet->ip.frag_off & bpf_htons(dont_fragment)) {
    const __u16 mtu = hop->mtu;
    hop = find_hop(origin->route, origin->member);
    if (!hop || has_ip_options(&packet->ip) || !turn_into_too_big(skb, packet, mtu)) return TC_ACT_SHOT;
  } else {
    track(flow, packet, origin->route);
    if (flow->state.is_reset && !flow->state.is_answered) forget(key, flow);  // It was refused.
    if (!rewrite(skb, packet, origin, to, hop, settings)) return TC_ACT_SHOT;
  }
  if (is_secret && hop->kind == plain_tunnel) return TC_ACT_SHOT;
  return transmit(skb, packet, hop, fits, settings);
}

INLINE int route_packet(struct __sk_buff* skb, __u32 link, const struct settings* settings) {
  struct packet packet = {};
  struct origin origin = {};
  if (!parse(skb, &packet) || !find_origin(link, &packet, settings, &origin)) return pass;
  const struct flow_key key = {packet.tuple, origin.zone};
  struct flow* flow = find_flow(&key);

  struct tuple earlier_replies = {};
  if (flow && packet.flags & syn && is_superseded(flow, &packet)) {
    if (flow->state.is_answered) earlier_replies = flow->opposite.tuple;
    forget(&key, flow);
    flow = NULL;
  }
  if (!flow) {
    struct tuple to = packet.tuple;
    if (packet.flags != syn || has_ip_options(&packet.ip) || is_fragment(&packet.ip) || !is_accepting() ||
        !admit(&origin, settings, &to))
      return pass;
    if (has_only_reserve_left() && !may_clash_in_nftables(packet.tuple, origin.kind == host_link)) return pass;
    struct flow request = {.opposite = {reversed(to)},
                           .id = packet.tcp.seq,
                           .seen = now(),
                           .reply_route = origin.route,
                           .is_published = !origin.member};
    request.is_tentative = !is_same_tuple(&request.opposite.tuple, &earlier_replies);
    if (create_flow(&key, &request) == no_port) return TC_ACT_SHOT;
    flow = find_flow(&key);
    if (!flow) return pass;
  }
  if (!flow->is_abandoned && is_conflict(flow, &packet)) {
    abandon(&key, flow);
    return pass;
  }
  return flow->is_abandoned ? pass : forward(skb, &packet, &origin, &key, flow, settings);
}

// On every link of the router.
SEC("tc") int shoal_route(struct __sk_buff* skb) {
  const struct settings* settings = get_settings();
  if (!settings) return pass;
  __u32 link = skb->ifindex;
  const bool is_decapsulated = link == settings->uplink && skb->mark == decapsulated_mark;
  if (is_decapsulated) {
    skb->mark = 0;
    link = settings->tunnel;
  }
  const int verdict = route_packet(skb, link, settings);
  return verdict == pass && is_decapsulated ? (int)bpf_redirect(settings->tunnel, BPF_F_INGRESS) : verdict;
}

// On the host's end of the uplink, for the NIC stage.
SEC("tc") int shoal_to_nic(struct __sk_buff* skb) {
  const __u32 mark = skb->mark;
  if ((mark & ~nic_mask) != encapsulated_mark) return pass;
  skb->mark = 0;
  return (int)bpf_redirect_neigh(mark & nic_mask, NULL, 0, 0);
}

// On each NIC that leads to a peer, for the NIC stage.
SEC("tc") int shoal_from_nic(struct __sk_buff* skb) {
  const struct settings* settings = get_settings();
  return settings ? decapsulate(skb, settings) : pass;
}

// Attached nowhere: the daemon runs it on a list of flows. A client may have reused a port since the daemon read the
// table, and here that is checked and the flow deleted with no pause in between.
SEC("tc") int shoal_forget(struct __sk_buff* skb) {
  for (__u32 i = 0; i < max_forgotten_flows; ++i) {
    struct forgotten_flow forgotten;
    if (bpf_skb_load_bytes(skb, ETH_HLEN + (i * sizeof forgotten), &forgotten, sizeof forgotten)) break;
    const struct flow* flow = find_flow(&forgotten.key);
    if (flow && flow->id == forgotten.id) forget(&forgotten.key, flow);
  }
  return TC_ACT_OK;
}

char program_license[] SEC("license") = "Dual MIT/GPL";
