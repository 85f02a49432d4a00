// Plain containers on the cluster's networks: their requests are rewritten to name the engine's backing network, and an
// address that the cluster has leased.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

// Leases an address and writes it into `settings`, the container's endpoint settings for that network. Gives nothing
// if the network is the engine's to answer for.
Async<Result<std::optional<LeasedAttachment>>> attach(Context& context, std::string network, Json& settings,
                                                      bool replaces = false);

// The same for each network in the body of `POST /containers/create`. Keep the stays until the engine has answered.
Async<Result<std::vector<LeasedAttachment>>> attach_new_container(Context& context, Json& body);

}  // namespace shoal::api
