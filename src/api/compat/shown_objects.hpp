// Which services and networks a client is shown, and in what form. That differs from what is stored while an object is
// being replaced, and for clients with quirks.
#pragma once

#include "api/compat/client_quirks.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::api {

// Predecessors come first, for every client: Terraform takes the first service that has either its ID or its name.
std::vector<const Service*> listed_services(const Snapshot& snapshot, const ClientQuirks& quirks);
Service as_shown(const Table<Network>& networks, const Service& service, const ClientQuirks& quirks);

bool is_listed(const Network& network, const ClientQuirks& quirks);
Network as_shown(Network network, const ClientQuirks& quirks);

}  // namespace shoal::api
