// Engine calls that Shoal rewrites or checks before it forwards them, because they can name swarm networks,
// tasks, the engine's socket or cluster volumes.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

HandlerResult list_containers(RequestContext& call);
HandlerResult inspect_container(RequestContext& call);
HandlerResult create_container(RequestContext& call);
HandlerResult start_container(RequestContext& call);
HandlerResult restart_container(RequestContext& call);
HandlerResult connect_container(RequestContext& call);
HandlerResult disconnect_container(RequestContext& call);

HandlerResult create_volume(RequestContext& call);
HandlerResult update_volume(RequestContext& call);

}  // namespace shoal::api
