// Keeps the host's alias addresses in the relay's subnet equal to a NatAddressMap. The calls block.
#pragma once

#include <set>

#include "network/host.hpp"
#include "network/relay/nat_address_map.hpp"

namespace shoal::network {

struct HostState {
  std::set<Ipv4> own_addresses;  // Those outside the relay's subnet.
  bool has_network = false;      // Whether the engine's network exists.
  std::optional<Ipv4> overlap;   // An address of the host's that is in the relay's subnet, but on another adapter.
  Result<> aliases;              // The first failure to add or remove one.
  dns::HostConfig name_servers;
  std::set<Port> ports_to_leave_alone;
};

// Adds missing aliases and removes stale ones, and returns what it found on the host.
HostState sync_host_aliases(const NatAddressMap& address_map);

// What other nodes are told about this one: the host's addresses and ranges outside the relay's subnet.
NetworkInfo network_info_outside(Cidr subnet);

}  // namespace shoal::network
