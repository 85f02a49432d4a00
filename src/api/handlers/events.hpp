// `/events`: the cluster's events and the engine's, as one stream in the order of time.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

// The stream is aborted if the engine's stream breaks or the client falls too far behind, so that the client knows that
// it has missed events.
HandlerResult stream_events(RequestContext& call);

// The content type that a client of this version gets for its `Accept` header.
std::string_view event_content_type(ApiVersion version, std::string_view accept);

}  // namespace shoal::api
