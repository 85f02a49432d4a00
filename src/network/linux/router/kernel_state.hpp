// What a node's rules depend on besides the topology.
#pragma once

#include <set>

#include "network/publishing.hpp"

namespace shoal::network {

struct KernelState {
  std::set<Port> held_ports;  // By entry port. No other is published.
  bool has_tunnel = false;    // Peers are unreachable by a route whose link is missing.
  bool has_wireguard = false;
  std::uint16_t probe_port = 0;  // Where the daemon listens for probes. Zero if it does not.
  std::set<std::string> engine_bridges;
  std::set<std::string> host_bridges;  // Tasks are kept off every other bridge.
  std::set<Ipv4> unlinked;             // The addresses of local, serving tasks that have no link.
  std::set<Ipv4> rerouted;  // The local tasks whose default route does not lead to the router. See reply_routes.hpp.
  bool answers_at_swarm_host_address = false;  // The host has no other use for that address.
};

}  // namespace shoal::network
