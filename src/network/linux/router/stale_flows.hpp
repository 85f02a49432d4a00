// Which tracked connections a change of topology has left pointing at the wrong place. Pure.
//
// A connection keeps the translation that its first packet got, and a UDP client that keeps sending keeps it for good.
#pragma once

#include <set>

#include "network/publishing.hpp"

namespace shoal::network {

struct Flow {
  Protocol protocol = Protocol::tcp;
  Ipv4 client;
  Ipv4 asked;              // Where the client sends.
  std::uint16_t port = 0;  // Likewise.
  Ipv4 server;             // Where that leads.
  Ipv4 replies_to;         // The client, as the server sees it.
  bool is_open = false;    // TCP that is not yet closed in both directions.
  bool is_answered = false;
};

// The addresses that balanced connections may go on leading to.
struct Backends {
  std::set<Ipv4> present;  // Those of all tasks. One that is stopping may finish its TCP connections.
  std::set<Ipv4> serving;
  std::set<Ipv4> silent;     // On a node that does not answer.
  std::set<Ipv4> forwarded;  // Retired, and leading to another task.

  // Whether a connection that was sound under `earlier` may be stale now.
  bool may_strand(const Backends& earlier) const;
};

Backends backends_of(const Topology& topology);

bool is_stale_in_router(const Flow& flow, const Backends& backends);

// `changed` holds the ports that were published or withdrawn, and `published` those that are published now.
bool is_stale_in_host(const Flow& flow, const std::set<Port>& changed, const std::set<Port>& published);

// Whether it is an open connection to this local endpoint.
bool keeps_busy(const Flow& flow, const Endpoint& endpoint);

}  // namespace shoal::network
