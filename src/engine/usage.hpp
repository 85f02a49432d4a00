// How much CPU, memory and network the engine's task containers use.
#pragma once

#include <set>

#include "engine/client.hpp"
#include "model/reports/usage.hpp"

namespace shoal::engine {

// From two replies of the engine's `stats` call for one container.
Usage usage_between(const Json& earlier, const Json& later, bool is_windows);

// Takes about as long as `interval`. It leaves out containers that start or stop meanwhile. Without `only`, it measures
// all tasks.
Async<Result<TaskUsages>> measure_task_usage(Client& client, Duration interval,
                                             std::optional<std::set<TaskId>> only = {});

}  // namespace shoal::engine
