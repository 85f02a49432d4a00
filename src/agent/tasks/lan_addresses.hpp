// Chooses a task's address on each macvlan or ipvlan network, so that no task on another node has the same one.
#pragma once

#include "agent/tasks/prepare.hpp"

namespace shoal::agent {

// The first free addresses of an inspected engine network, in the order in which the engine would give them out. Pure.
std::vector<Ipv4> free_addresses_of(const Json& engine_network);

// Gives the created container its addresses. Keep the claims until it has started. Where there is no choice or no free
// address, it is left to the engine, as on Swarm.
Async<Result<std::vector<network::LanClaim>>> choose_lan_addresses(TaskContext& context, const AssignedTask& assigned,
                                                                   std::string container);

}  // namespace shoal::agent
