// The calls about this node: what it serves, and which cluster it is in.
#pragma once

#include "api/call.hpp"

namespace shoal::api {

// Sets the headers that every reply carries.
void describe_server(const Context& context, io::Headers& headers);

// Answers even while the engine is down.
Handled ping(Call& call);
Handled show_version(Call& call);
Handled show_info(Call& call);
Handled show_diagnosis(Call& call);

Handled init_swarm(Call& call);
Handled join_swarm(Call& call);
Handled leave_swarm(Call& call);
Handled unlock_swarm(Call& call);
Handled send_backup(Call& call);
// A backup holds every secret, and proxies that make the API read-only let any GET through.
Handled refuse_backup_by_get(Call& call);
Handled restore_backup(Call& call);

}  // namespace shoal::api
