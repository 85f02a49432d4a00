// A relay node's one engine network: `nat` on Windows, and `bridge` on Linux.
#pragma once

#include "engine/client.hpp"

namespace shoal::network {

inline constexpr std::string_view nat_network_name = "shoal-relay";

// Creates it unless it is there.
Async<Result<>> ensure_nat_network(engine::Client& engine, Cidr subnet);
Async<Result<>> remove_nat_network(engine::Client& engine);

// Pure. `system` is the engine's operating system.
Json nat_network_body(std::string_view system, Cidr subnet);

}  // namespace shoal::network
