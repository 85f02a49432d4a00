// The calls behind `shoal deploy`, `shoal history`, `shoal rollback`, `shoal job run` and `shoal rebalance`.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

// With ?dryRun, these two reply with what they would do.
HandlerResult deploy_stack(RequestContext& call);
HandlerResult roll_back_stack(RequestContext& call);
HandlerResult show_stack_history(RequestContext& call);

HandlerResult show_stack_rollout(RequestContext& call);
HandlerResult show_service_rollout(RequestContext& call);

[[nodiscard]] Result<Command> run_job(const Request& request);

HandlerResult show_rebalance_preview(RequestContext& call);
[[nodiscard]] Result<Command> rebalance_services(const Request& request);

}  // namespace shoal::api
