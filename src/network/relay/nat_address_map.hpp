// The addresses of a relay node's one engine network. Pure.
//
// Its first address is the host's. The rest of its lower half is for local tasks, and the upper half for aliases: the
// host has one for each VIP and each remote task that a local task may dial, and listens there on their behalf.
#pragma once

#include "model/view/topology.hpp"

namespace shoal::network {

inline Ipv4 gateway_of(Cidr subnet) { return subnet.first() + 1; }
inline Cidr aliases_of(Cidr subnet) {
  return {subnet.first() + static_cast<std::uint32_t>(subnet.size() / 2), subnet.prefix + 1};
}

// Addresses are given out in a circle, so that one which a client has cached is reused as late as can be.
struct AddressRing {
  std::map<std::string, Ipv4> given;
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

// Keeps what is still needed where it is, and adds what is missing for as long as there is room.
NatAddressMap with_places_for(const Topology& topology, NatAddressMap places);

// The topology as local tasks see it, for their name server: each address is one of the engine network's.
Topology as_seen_locally(const Topology& topology, const NatAddressMap& places);

}  // namespace shoal::network
