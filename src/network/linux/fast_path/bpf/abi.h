// The keys and values of the fast path's maps, which the eBPF programs and the daemon share. This is both C and C++.
//
// No struct has padding, since keys are compared as bytes. The maps `flows`, `flow_entries` and `accepting` pass from
// one version of the programs to the next, so a change to their layout needs a new name and a migration.
#pragma once

#include <linux/types.h>

#ifdef __cplusplus
namespace shoal::network::bpf {
#endif

enum link_kind { no_link, task_link, host_link, plain_tunnel, encrypted_tunnel };

// How the NIC stage reaches a peer. All zero where the VXLAN link is to be used.
struct underlay {
  __u32 nic;
  __be32 source;
  __be32 destination;
};

// Where the router sends a packet next.
struct hop {
  __u32 link;
  __u16 kind;
  __u16 mtu;
  __u8 destination_mac[6];
  __u8 source_mac[6];
  struct underlay underlay;
};

// The value of `members`, whose key is an overlay address.
struct member {
  struct hop hop;
  __u32 network;
  __u32 service;               // Only for a local task.
  __u32 encrypted_port_route;  // The route of its published ports' traffic, if that is encrypted and it is remote.
  __u8 is_fast;                // Its new connections need no rule that only nftables has.
  __u8 is_open_to_network;
  __u8 is_encrypted;
  __u8 has_encrypted_ports;
};

// A VIP with port zero, the router's address with a published port, or a local task's address with one of its ports.
struct socket_address {
  __be32 address;
  __be16 port;
  __u16 unused;
};

// The value of `frontends`.
struct frontend {
  __u32 backends;
  __u32 network;       // Of a VIP.
  __u32 is_retired;    // It is a retired task's address, which the tasks of that task's service reach directly.
  __u32 retired_from;  // That service.
};

// The key of `backends`, whose value is a socket_address. Port zero there leaves the client's choice of port.
struct backend_key {
  struct socket_address frontend;
  __u32 index;
};

// The only value of `settings`.
struct settings {
  __u32 uplink;
  __u32 tunnel;
  __u32 encrypted_tunnel;
  __u32 host_link;  // In the host's namespace. Only for the NIC stage.
  __be32 node_address;
  __be32 router_address;
  __be32 vxlan_id;  // As in the VXLAN header.
  __u32 outside_route;
  __u32 encrypted_routes;  // Added to a node's number, it gives the encrypted route to that node.
  __u32 max_raised_ttl;
  __be16 vxlan_port;
  __u16 first_source_port;  // Of the range that VXLAN packets are sent from.
  __u16 source_ports;
  __u8 encrypts_all;
  __u8 can_redirect_to_peer;
};

struct tuple {
  __be32 source;
  __be32 destination;
  __be16 source_port;
  __be16 destination_port;
};

// One direction of a connection, as its packets arrive.
struct flow_key {
  struct tuple tuple;
  __u32 zone;  // For an outside client, the node that it came in by if that is another. Otherwise zero.
};

// What both directions of a connection know.
struct flow_state {
  __u8 is_answered;
  __u8 has_client_closed;
  __u8 has_server_closed;
  __u8 is_reset;
};

// The value of `flows`. A packet leaves with the tuple of `opposite`, reversed.
struct flow {
  struct flow_key opposite;
  __u32 id;            // The sequence number of the client's SYN.
  __u32 seen;          // In seconds of CLOCK_MONOTONIC.
  __u32 acknowledged;  // The last acknowledgement number that went this way, or zero.
  __u32 reply_route;   // Zero if replies are routed by their destination.
  struct flow_state state;
  __u8 is_reply;
  __u8 is_published;
  __u8 is_tentative;  // Until it is answered, its replies' tuple may turn out to be that of a connection in conntrack.
  __u8 is_abandoned;  // That has happened, so its packets go to nftables.
};

// `flows` has room for `max_flows` connections. The last `reserved_flows` are for those that nftables could not carry.
enum { max_flows = 131072, reserved_flows = 4096 };

// The input of the program `shoal_forget`, after an Ethernet header, is up to `max_forgotten_flows` of these.
struct forgotten_flow {
  struct flow_key key;
  __u32 id;
};
enum { max_forgotten_flows = 64 };

#ifdef __cplusplus
}  // namespace shoal::network::bpf
#endif
