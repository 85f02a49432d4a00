// Load balancing for the relay: the addresses to listen on, and the backends for each client. Pure.
#pragma once

#include "network/relay/flow_policy.hpp"
#include "network/relay/nat_address_map.hpp"

namespace shoal::network {

// An address of the host, and a port.
struct ListenAddress {
  Ipv4 address;
  Port port;

  auto operator<=>(const ListenAddress&) const = default;
};

struct Destination {
  TaskId task;
  NodeId node;
  FlowHeader flow;
};

class ProxyTable {
 public:
  ProxyTable(Ptr<Topology> topology, NatAddressMap address_map);

  const FlowPolicy& flow_policy() const { return flow_policy_; }
  // What is published at one of the host's own addresses, or null.
  const Publication* publication_at(const ListenAddress& listen_address) const;

  // Published ports are bound to each of `own_addresses`, because a wildcard bind would conflict with the aliases.
  std::set<ListenAddress> listen_addresses(const std::set<Ipv4>& own_addresses) const;

  // The backends to choose from. Empty if there are none, or if the client is not allowed to connect.
  std::vector<Destination> destinations(const ListenAddress& listen_address, Ipv4 client) const;

 private:
  // The VIP or remote task that an alias address represents.
  struct AliasTarget {
    NetworkId network;
    std::vector<const Endpoint*> servers;
    std::set<Port> ports;
  };

  void add_alias_target(Ipv4 overlay_address, const NetworkId& network, const std::vector<const Endpoint*>& servers);

  FlowPolicy flow_policy_;
  NatAddressMap address_map_;
  std::multimap<Port, Publication> published_;  // By the port that clients dial.
  std::map<Ipv4, AliasTarget> alias_targets_;
  std::map<Ipv4, const Endpoint*> clients_;
};

}  // namespace shoal::network
