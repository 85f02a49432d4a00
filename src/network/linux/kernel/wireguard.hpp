// WireGuard itself: the kernel's where there is one, else wireguard-go. `wg` drives both. Every call blocks.
#pragma once

#include "network/linux/kernel/netlink.hpp"

namespace shoal::network {

// Says what to install if it fails. It changes nothing in the host's namespace.
[[nodiscard]] Result<> check_wireguard_is_installed();

// Creates the link, down, in `target_namespace`. Its UDP socket is in the host's namespace, where `port` must be free.
[[nodiscard]] Result<> create_wireguard(netlink::Socket& host, int target_namespace, std::uint16_t port);

// For the link in the namespace that the thread is in. Sessions with peers that stay are not disturbed.
[[nodiscard]] Result<> configure_wireguard(const std::string& config);

}  // namespace shoal::network
