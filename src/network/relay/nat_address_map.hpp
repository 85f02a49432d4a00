// The addresses of a relay node's one engine network. Pure.
//
// Its first address is the host's. The rest of its lower half is for local tasks, and the upper half for aliases: the
// host has one for each VIP and each remote task that a local task may dial, and listens there on their behalf. The
// last alias is set aside for the name server.
#pragma once

#include "base/system.hpp"
#include "model/view/topology.hpp"

namespace shoal::network {

inline Ipv4 gateway_of(Cidr subnet) { return subnet.first() + 1; }
inline Cidr lower_half_of(Cidr subnet) { return {subnet.first(), subnet.prefix + 1}; }
inline Cidr aliases_of(Cidr subnet) {
  return {subnet.first() + static_cast<std::uint32_t>(subnet.size() / 2), subnet.prefix + 1};
}

// The tasks' name server. The engine for Windows has port 53 of the gateway, even with `disable_gatewaydns`.
inline Ipv4 name_server_of(Cidr subnet) { return is_windows ? Ipv4{subnet.last().bits - 1} : gateway_of(subnet); }

// Addresses are assigned round-robin, so that one which a client has cached is reused as late as possible.
struct AddressRing {
  std::map<std::string, Ipv4> assigned;
  Ipv4 last;

  bool operator==(const AddressRing&) const = default;
  static Fields<AddressRing> fields();
};

struct NatAddressMap {
  Cidr subnet;
  AddressRing tasks;    // By the task's ID.
  AddressRing aliases;  // By the overlay address that each stands for.

  std::optional<Ipv4> of_task(const TaskId& task) const;
  std::optional<Ipv4> alias_for(Ipv4 overlay_address) const;
  bool is_full() const;

  bool operator==(const NatAddressMap&) const = default;
  static Fields<NatAddressMap> fields();
};

// Keeps the addresses that are still needed, frees the others, and assigns new ones while the subnet has room.
NatAddressMap assign_addresses(const Topology& topology, NatAddressMap address_map);

// The topology as local tasks see it, for their name server: each address is one of the engine network's.
Topology as_seen_locally(const Topology& topology, const NatAddressMap& address_map);

}  // namespace shoal::network
