// TCP between simulated hosts, and local sockets on each. network.cpp defines the functions of io/net/socket.hpp.
#pragma once

#include "io/async/sync.hpp"
#include "io/net/socket.hpp"
#include "simulation/host.hpp"

namespace shoal::simulation {

// Whether packets pass between the two.
bool can_reach(const Host& one, const Host& other);

}  // namespace shoal::simulation
