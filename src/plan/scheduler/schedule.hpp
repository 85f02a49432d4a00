// Decides which node runs each task. It never moves one that is placed.
#pragma once

#include "plan/decision.hpp"

namespace shoal::plan {

// Moves pending tasks on to `assigned`, or says why no node can take them. Each blueprint costs one look at every
// node, and each task only a little more.
Decision schedule(const Snapshot& snapshot, const std::set<TaskId>& tasks, const Context& context);

}  // namespace shoal::plan
