// Which tasks of a relay node may reach each other directly. They all sit on one engine network. Pure.
#pragma once

#include "base/json.hpp"
#include "network/relay/nat_address_map.hpp"

namespace shoal::network {

// All addresses are those of the engine network.
struct Isolation {
  Cidr subnet;
  std::set<Ipv4> tasks;
  std::map<NetworkId, std::set<Ipv4>> members;  // Of each overlay but ingress.

  // The tasks that share an overlay with that one, itself included.
  std::set<Ipv4> peers_of(Ipv4 task) const;

  bool operator==(const Isolation&) const = default;
};

Isolation plan_isolation(const Topology& topology, const NatAddressMap& address_map);

// The ACL policies of the task's HNS endpoint. Only the host and its peers may connect to it, and it may connect to no
// other task. So two tasks are kept apart as soon as either has its ACLs.
Json::Array endpoint_acls(const Isolation& isolation, Ipv4 task);

}  // namespace shoal::network
