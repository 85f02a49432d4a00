// What a topology means for WireGuard: which traffic must go through it, and how it is set up. Pure.
#pragma once

#include "model/view/topology.hpp"

namespace shoal::network {

// Whether what arrives at a published port of this endpoint must be encrypted between nodes. It must if any of the
// endpoint's networks is encrypted, or ingress is.
bool encrypts_published_ports(const Endpoint& endpoint, bool is_ingress_encrypted);
bool has_encrypted_ingress(const Topology& topology);

bool uses_wireguard(const Topology& topology);

// As `wg syncconf` reads it. It holds the private key.
std::string wireguard_config(const Topology& topology, const Bytes& private_key);

}  // namespace shoal::network
