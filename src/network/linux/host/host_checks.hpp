// Whether this host could run the router: its kernel, nftables, WireGuard and firewall. It blocks.
//
// The kernel and nftables are tried in a scratch namespace, so nothing on the host changes.
#pragma once

#include "model/finding.hpp"
#include "network/publishing.hpp"

namespace shoal::network {

// `ports` are those at which other nodes must reach this one.
Diagnosis check_linux_host(const std::set<Port>& ports);

}  // namespace shoal::network
