// Lets a second program take connections on a TCP port that the engine listens on, with no new opening in any firewall.
//
// Its clients announce a particular maximum segment size (MSS), which NAT leaves as it is. After the host's firewall,
// nftables gives their packets the port of the second program. Every call blocks.
#pragma once

#include <cstdint>

#include "base/error.hpp"

namespace shoal::network {

// For `io::connect_tcp`. No link has the MTU that would lead to it, and it is below what routers clamp to.
inline constexpr int shared_port_segment = 1151;

// Does nothing if the rules are in place already.
[[nodiscard]] Result<> share_port(std::uint16_t shared, std::uint16_t own);
[[nodiscard]] Result<> stop_sharing_port();

}  // namespace shoal::network
