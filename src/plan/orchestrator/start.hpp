// Decides when a task may start. A task is created with the desired state `ready`, so its node prepares it and waits.
#pragma once

#include "plan/decision.hpp"

namespace shoal::plan {

// Starts each task that is past its restart delay, whose slot's previous task has stopped (or has had its grace period
// and a minute to), and whose host ports and named volumes no stopping task on its node still holds. Only a start-first
// task starts beside its predecessor.
Decision start_tasks(const Snapshot& snapshot, const std::set<TaskId>& tasks, const Context& context);

}  // namespace shoal::plan
