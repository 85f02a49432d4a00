// One request, from its head to its handler: the version, the client's rights, the route and the quorum.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

// Answers the request, also if it fails. With `replaces`, an object that it creates replaces any of the same name.
Async<> handle_request(ServerContext& context, Actor actor, bool replaces, io::Exchange& exchange);

}  // namespace shoal::api
