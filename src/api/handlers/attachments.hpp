// Attaches plain containers (`docker run --network`) to swarm networks. Their requests are rewritten to name the
// engine's backing network, and an address that the cluster has leased.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

// Leases an address and writes it into `settings`, the container's endpoint settings for that network. Returns nothing
// if the network is local to the engine.
Async<Result<std::optional<LeasedAttachment>>> attach(ServerContext& context, std::string network, Json& settings,
                                                      bool replaces = false);

// Calls `attach` for each network in the body of `POST /containers/create`. The caller must keep the attachments until
// the engine has answered.
Async<Result<std::vector<LeasedAttachment>>> attach_new_container(ServerContext& context, Json& body);

}  // namespace shoal::api
