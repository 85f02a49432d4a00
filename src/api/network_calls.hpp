// `/networks`, where the cluster's networks and the engine's own share one list and one set of names.
// A backing network never shows as itself: its engine ID stands for the cluster's network.
#pragma once

#include "api/call.hpp"

namespace shoal::api {

Handled list_networks(Call& call);
Handled inspect_network(Call& call);
Handled create_network(Call& call);
Handled remove_network(Call& call);
Handled prune_networks(Call& call);

// All of the cluster's networks on a manager, and on a worker those of its view.
Table<Network> known_networks(const Context& context);

// The cluster's network that a client means, or null if the reference is the engine's to answer for.
Async<Result<Ptr<Network>>> resolve_network(Context& context, std::string reference);

// Says why a service cannot join one of the engine's own networks, where the planner could only say "not found".
Async<Result<>> refuse_local_networks(Context& context, const Command& command);

}  // namespace shoal::api
