// `/networks`, where the cluster's networks and the engine's own share one list and one set of names.
// A backing network never shows as itself: its engine ID stands for the cluster's network.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

HandlerResult list_networks(RequestContext& call);
HandlerResult inspect_network(RequestContext& call);
HandlerResult create_network(RequestContext& call);
HandlerResult remove_network(RequestContext& call);
HandlerResult prune_networks(RequestContext& call);

// All of the cluster's networks on a manager, and on a worker those of its view.
Table<Network> known_networks(const Context& context);

// The cluster's network that a client means, or null if the reference is the engine's to answer for.
Async<Result<Ptr<Network>>> resolve_network(Context& context, std::string reference);

// Says why a service cannot join one of the engine's own networks, where the planner could only say "not found".
Async<Result<>> refuse_local_networks(Context& context, const Command& command);

}  // namespace shoal::api
