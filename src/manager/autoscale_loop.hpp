// Has the nodes measure the tasks of autoscaled services, and writes what plan/orchestrator/autoscaler.hpp makes of it.
#pragma once

#include "manager/dispatcher/dispatcher.hpp"

namespace shoal::manager {

// Runs until it is cancelled.
Async<> keep_autoscaling(CommitLoop& commit_loop, Dispatcher& dispatcher);

}  // namespace shoal::manager
