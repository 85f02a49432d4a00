// Handlers for this node itself: ping, version and info, the doctor, joining and leaving a cluster, and backups.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

// Sets the headers that every reply carries.
void set_server_headers(const ServerContext& context, io::Headers& headers);

// Answers even while the engine is down.
HandlerResult ping(RequestContext& call);
HandlerResult show_version(RequestContext& call);
HandlerResult show_info(RequestContext& call);
HandlerResult show_diagnosis(RequestContext& call);

HandlerResult init_swarm(RequestContext& call);
HandlerResult join_swarm(RequestContext& call);
HandlerResult leave_swarm(RequestContext& call);
HandlerResult unlock_swarm(RequestContext& call);
HandlerResult send_backup(RequestContext& call);
// A backup holds every secret, and proxies that make the API read-only let any GET through.
HandlerResult refuse_backup_by_get(RequestContext& call);
HandlerResult restore_backup(RequestContext& call);

}  // namespace shoal::api
