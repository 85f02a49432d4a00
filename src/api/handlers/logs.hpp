// The logs of a service or a task, gathered from the nodes that have them.
//
// Nothing is queued: each node's stream is read only as fast as the client reads. An unreachable node does not delay
// the others. It is reported at the end; with `follow` it is reported at once, and then retried.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

HandlerResult stream_service_logs(RequestContext& call);
HandlerResult stream_task_logs(RequestContext& call);

}  // namespace shoal::api
