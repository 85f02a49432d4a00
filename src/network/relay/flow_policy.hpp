// Network isolation for the relay: which endpoint has each overlay address, and which flows are allowed. Pure.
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
  const Endpoint* endpoint_at(Ipv4 address) const;

  // Both nodes of a flow check it, so neither has to trust the other. A task may reach any port of a task on its own
  // networks. Other clients may reach only published ports. Returns the destination's endpoint.
  [[nodiscard]] Result<const Endpoint*> check(const NodeId& source_node, const FlowHeader& flow) const;

 private:
  struct Owner {
    const Endpoint* endpoint;
    const Interface* interface;
  };

  Ptr<Topology> topology_;
  std::map<Ipv4, Owner> owners_;
};

bool has_relay_nodes(const Topology& topology);
bool is_on_relay_node(const Endpoint& endpoint, const Topology& topology);

}  // namespace shoal::network
