// The logs of a service or a task, gathered from the nodes that have them.
//
// Nothing is queued: each node's stream is read only as fast as the client reads. A node that cannot be reached holds
// up no other. It is named at the end, or at once when following, and then tried again.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

HandlerResult stream_service_logs(RequestContext& call);
HandlerResult stream_task_logs(RequestContext& call);

}  // namespace shoal::api
