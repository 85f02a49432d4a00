// On each node, a swarm network exists in the engine as a backing network, named `shoal.NAME.ID`. These functions
// translate between the two in the engine's requests and replies, so that clients see only the swarm network.
#pragma once

#include "api/filters/filters.hpp"
#include "base/json.hpp"
#include "model/objects/network.hpp"

namespace shoal::api {

// Puts the cluster's names and IDs in place of the backing networks' in a container, whether listed or inspected.
void rewrite_container_networks(Json& container);
// Does the same in one of the engine's events.
void rewrite_event_network(Json& event);
// Puts the cluster's names in place of the backing networks' in any text, such as an error.
std::string rewrite_network_names(std::string_view text);

// For each value of the `network` filter that refers to one of `networks`, adds the name of its backing network.
void add_backing_names(Filters& filters, const Table<Network>& networks);

}  // namespace shoal::api
