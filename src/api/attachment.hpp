// Plain containers on the cluster's networks. Every request to join or leave a network passes through here.
#pragma once

#include "api/call.hpp"

namespace shoal::api {

// The networks that the body of `POST /containers/create` asks for, other than those that every engine has.
std::vector<std::string> networks_named_in(const Json& create_body);

// Each succeeds if the network is the engine's own, so that the request can go on to it.
Async<Result<>> check_attachment(Context& context, std::string reference);
Async<Result<>> check_detachment(Context& context, std::string reference);

}  // namespace shoal::api
