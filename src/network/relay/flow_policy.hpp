// Who has which overlay address, and who may open a relayed flow to whom. Pure.
#pragma once

#include "network/publishing.hpp"

namespace shoal::network {

// One TCP connection, or the datagrams between one pair of UDP ports.
struct FlowHeader {
  Protocol protocol = Protocol::tcp;
  std::optional<Ipv4> from;  // The address of the task that opens it. None for a client of a published port.
  Ipv4 to;
  std::uint16_t port = 0;

  bool operator==(const FlowHeader&) const = default;
  static Fields<FlowHeader> fields();
};

class FlowPolicy {
 public:
  explicit FlowPolicy(Ptr<Topology> topology);

  const Topology& topology() const { return *topology_; }
  // Null if nobody has it.
  const Endpoint* holder_of(Ipv4 address) const;

  // Both ends ask this, so neither has to trust the other. A task reaches those on its own networks, at any port.
  // Anyone else reaches only the ports that a service publishes. Gives the endpoint at `to`.
  [[nodiscard]] Result<const Endpoint*> check(const NodeId& opener, const FlowHeader& opening) const;

 private:
  struct Holding {
    const Endpoint* endpoint;
    const Interface* interface;
  };

  Ptr<Topology> topology_;
  std::map<Ipv4, Holding> holdings_;
};

bool has_relay_nodes(const Topology& topology);
bool is_on_relay_node(const Endpoint& endpoint, const Topology& topology);

}  // namespace shoal::network
