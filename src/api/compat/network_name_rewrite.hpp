// Makes the engine networks that stand behind the cluster's look like those, in what the engine says and is asked.
#pragma once

#include "api/filters/filters.hpp"
#include "base/json.hpp"
#include "model/objects/network.hpp"

namespace shoal::api {

// Puts the cluster's names and IDs in place of the backing networks' in a container, whether listed or inspected.
void disguise_container(Json& container);
// The same for one of the engine's events.
void disguise_event(Json& event);

// Lets each value of the `network` filter that means one of `networks` match the engine network behind it.
void add_backing_names(Filters& filters, const Table<Network>& networks);

}  // namespace shoal::api
