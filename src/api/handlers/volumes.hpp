// The calls behind `shoal volume`.
#pragma once

#include "api/handlers/reads.hpp"
#include "model/command.hpp"

namespace shoal::api {

[[nodiscard]] ListReply list_volumes(const Query& query);
[[nodiscard]] Result<Command> release_volumes(const Request& request);

}  // namespace shoal::api
