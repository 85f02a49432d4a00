// How much CPU, memory and network the engine's task containers use.
#pragma once

#include "engine/client.hpp"
#include "model/reports/usage.hpp"

namespace shoal::engine {

// From two replies of the engine's `stats` call for one container.
Usage usage_between(const Json& earlier, const Json& later, bool is_windows);

// Takes about a second. It leaves out containers that start or stop meanwhile.
Async<Result<TaskUsages>> measure_task_usage(Client& client);

}  // namespace shoal::engine
