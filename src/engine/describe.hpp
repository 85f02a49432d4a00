// What the engine says about its machine.
#pragma once

#include "engine/client.hpp"
#include "model/node.hpp"

namespace shoal::engine {

// All but the TLS information. Fails as `conflict` if the engine is in swarm mode itself.
Async<Result<NodeDescription>> describe_node(Client& client);

}  // namespace shoal::engine
