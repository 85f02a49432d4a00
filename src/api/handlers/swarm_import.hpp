// The calls of `shoal import`, and what the other calls do while the engine is in a Swarm of its own.
#pragma once

#include "api/routes.hpp"

namespace shoal::api {

HandlerResult run_import(RequestContext& call);
HandlerResult show_import_progress(RequestContext& call);

// As `find_route`, but leaves Swarm's calls to the engine while Swarm is in charge, and refuses edits during a move.
[[nodiscard]] Result<std::optional<RouteMatch>> route_beside_swarm(const SwarmImport& swarm_import,
                                                                   std::string_view method, std::string_view path);

}  // namespace shoal::api
