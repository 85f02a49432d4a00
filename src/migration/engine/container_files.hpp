// The engine's own records of a container, for what its API cannot show or change. The engine must be stopped for an
// edit. Every call blocks, can be repeated, and does nothing for a container that is gone.
#pragma once

#include "engine/socket_redirect.hpp"
#include "swarm/node_survey.hpp"

namespace shoal::migration {

// The API shows an address that Swarm has allocated as if the user had chosen it. This clears `is_static` for those.
void unmark_allocated_addresses(const std::string& engine_root, swarm::EngineContainer& container);

// Makes the container what Shoal would have created. A task gets the label by which the agent knows it. A plain
// container stops waiting for a Swarm at the engine's start. Both get `network_mode`, unless that is empty.
[[nodiscard]] Result<> release_from_swarm(const std::string& engine_root, const swarm::EngineContainer& container,
                                          const std::string& network_mode, const engine::SocketRedirect& redirect);

// For a plain container that has been taken off the backing networks. Its network mode names Swarm's network again,
// and the engine will not start it by itself, since Swarm gives no address to a node that is paused.
[[nodiscard]] Result<> return_to_swarm(const std::string& engine_root, const swarm::EngineContainer& container);

// Where a bind mount of `source` leads under Shoal.
std::string redirected_source(const engine::SocketRedirect& redirect, const std::string& source);

}  // namespace shoal::migration
