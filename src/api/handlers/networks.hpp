// `/networks`, where swarm networks and the engine's local networks share one list and one namespace. Backing networks
// are never shown: the engine ID of one resolves to its swarm network.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

HandlerResult list_networks(RequestContext& call);
HandlerResult inspect_network(RequestContext& call);
HandlerResult create_network(RequestContext& call);
HandlerResult remove_network(RequestContext& call);
HandlerResult prune_networks(RequestContext& call);

// All of the cluster's networks on a manager, and on a worker those of its view.
Table<Network> known_networks(const ServerContext& context);

// The swarm network that a reference names, or null if the engine should resolve the reference.
Async<Result<Ptr<Network>>> resolve_network(ServerContext& context, std::string reference);

// Explains that a service cannot join a network local to the engine. The planner could only say "not found".
Async<Result<>> refuse_local_networks(ServerContext& context, const Command& command);

}  // namespace shoal::api
