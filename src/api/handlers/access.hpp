// The calls behind `shoal access` and `shoal audit`.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

HandlerResult create_grant(RequestContext& call);
HandlerResult list_grants(RequestContext& call);
[[nodiscard]] Result<Command> revoke_grant(const Request& request);

HandlerResult list_audit_entries(RequestContext& call);

}  // namespace shoal::api
