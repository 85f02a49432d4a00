// Where a relay node listens, and where each client that arrives may be taken. Pure.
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
  FlowHeader opening;
};

class ProxyTable {
 public:
  ProxyTable(Ptr<Topology> topology, NatAddressMap places);

  const FlowPolicy& flow_policy() const { return flow_policy_; }
  const std::map<Port, Publication>& published() const { return published_; }

  // Published ports are at each of `own_addresses` and not at all addresses, which would take them from the aliases.
  std::set<ListenAddress> doors(const std::set<Ipv4>& own_addresses) const;

  // Any of them will do. None if there is no backend, or if the client has no business there.
  std::vector<Destination> destinations(const ListenAddress& door, Ipv4 client) const;

 private:
  // What an alias stands for.
  struct Aim {
    NetworkId network;
    std::vector<const Endpoint*> servers;
    std::set<Port> ports;
  };

  void add_aim(Ipv4 overlay_address, const NetworkId& network, const std::vector<const Endpoint*>& servers);

  FlowPolicy flow_policy_;
  NatAddressMap places_;
  std::map<Port, Publication> published_;
  std::map<Ipv4, Aim> aims_;
  std::map<Ipv4, const Endpoint*> clients_;
};

}  // namespace shoal::network
