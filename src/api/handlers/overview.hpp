// The calls behind `shoal status`, `shoal top` and `shoal drain`.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

HandlerResult show_status(RequestContext& call);

// Asks every node that has tasks for `show_node_usage`.
HandlerResult show_usage(RequestContext& call);
HandlerResult show_node_usage(RequestContext& call);

HandlerResult show_drain_preview(RequestContext& call);

}  // namespace shoal::api
