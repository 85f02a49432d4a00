// What the engine says about its machine.
#pragma once

#include "engine/client.hpp"
#include "model/objects/node.hpp"

namespace shoal::engine {

struct Description {
  NodeDescription node;
  bool has_live_restore = false;  // Containers go on running while the engine is stopped.
};

// Describes the node, except for its TLS information. Fails as `conflict` if the engine is in swarm mode itself.
Async<Result<Description>> describe_node(Client& client);

}  // namespace shoal::engine
