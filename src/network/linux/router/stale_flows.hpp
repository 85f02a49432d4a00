// Decides which tracked connections a topology change has made stale. Pure.
//
// A connection keeps the translation that its first packet got, and a UDP client that keeps sending keeps it for good.
#pragma once

#include <set>

#include "network/publishing.hpp"

namespace shoal::network {

// Conntrack's defaults, which the fast path follows.
inline constexpr std::chrono::seconds idle_connection_timeout = std::chrono::days{5};
inline constexpr std::chrono::seconds unanswered_connection_timeout = 2min;

struct Flow {
  Protocol protocol = Protocol::tcp;
  Ipv4 client;
  Ipv4 destination;        // Before DNAT.
  std::uint16_t port = 0;  // The destination port, before DNAT.
  Ipv4 server;             // The destination after DNAT.
  Ipv4 reply_destination;  // The client, as the server sees it.
  bool is_open = false;    // TCP that is not yet closed in both directions.
  bool has_seen_reply = false;
  bool is_time_wait = false;      // TCP that both ends have closed. The kernel replaces the entry at the next SYN.
  std::uint16_t server_port = 0;  // The port of `server`.
  std::uint16_t reply_port = 0;   // The port of `reply_destination`.
  // The rest is set only for a connection that the fast path carries.
  std::optional<std::uint32_t> fast_path_id;
  std::uint16_t client_port = 0;
  std::uint16_t zone = 0;  // The conntrack zone and mark that nftables would have given it.
  std::uint32_t mark = 0;
};

// The addresses that balanced connections may go on leading to.
struct Backends {
  std::set<Ipv4> present;  // Those of all tasks. One that is stopping may finish its TCP connections.
  std::set<Ipv4> serving;
  std::set<Ipv4> silent;     // On a node that does not answer.
  std::set<Ipv4> forwarded;  // Addresses of retired tasks that are redirected to another task.

  // Whether a connection that was sound under `earlier` may be stale now.
  bool may_leave_stale_flows(const Backends& earlier) const;
};

Backends backends_of(const Topology& topology);

bool is_stale_in_router(const Flow& flow, const Backends& backends);

// One way from a published UDP port to the router.
struct UdpEntry {
  std::uint16_t entry_port = 0;
  PortAccess access;

  bool operator==(const UdpEntry&) const = default;
};

// By published port.
using UdpEntries = std::map<std::uint16_t, std::vector<UdpEntry>>;

// `changed` has the ports whose entries have changed, with those that they have now. A withdrawn port has none.
bool is_stale_in_host(const Flow& flow, const UdpEntries& changed);

}  // namespace shoal::network
