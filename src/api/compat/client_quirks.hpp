// Which objects a client is shown, and in what form, where a succession or its own habits make that differ from the
// store.
#pragma once

#include "api/request.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::api {

// Predecessors come first: Terraform takes the first service that has either its ID or its name.
std::vector<const Service*> listed_services(const Snapshot& snapshot, Client client);
Service as_shown(const Snapshot& snapshot, const Service& service, Client client);

bool is_listed(const Network& network, Client client);
Network as_shown(Network network, Client client);

}  // namespace shoal::api
