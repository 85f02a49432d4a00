// The relay: a userspace data plane, like kube-proxy's userspace mode. It needs only sockets, and so runs on Windows.
// See docs/windows.md.
#pragma once

#include "engine/client.hpp"
#include "network/data_plane.hpp"

namespace shoal::network {

// Set aside for benchmarks (RFC 2544), so that it meets no LAN and none of the engine's own pools.
inline constexpr Cidr default_relay_subnet{Ipv4::of(198, 18, 0, 0), 16};

[[nodiscard]] Result<std::unique_ptr<DataPlane>> open_relay(const Dirs& dirs, engine::Client& engine, Cidr subnet);

}  // namespace shoal::network
