// Calls on a container, which a manager directs to whichever node has the task that they name.
//
// For an admin, a container of this node's engine wins, and a name that is no task's goes to that engine as it is. Any
// other client reaches only the tasks that its rights cover.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

// Reading leaves no trace. Entering gives the container's files or processes, so it needs a task that the client could
// have deployed. The audit trail shows the calls that are `recorded`.
enum class ContainerUse { reading, entering, recorded };

HandlerResult serve_container(RequestContext& call, ContainerUse use, Handler handler);

// Handlers for `serve_container`.
HandlerResult forward_container_logs(RequestContext& call);
HandlerResult forward_container_top(RequestContext& call);

// An exec in a task gets the ID "<the engine's ID>.<task ID>", so that any manager can direct the calls that follow.
HandlerResult create_exec(RequestContext& call);
HandlerResult forward_exec_call(RequestContext& call);

}  // namespace shoal::api
