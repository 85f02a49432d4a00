// Decides when a task may start. Every task is born desiring `ready`, so that its node prepares it and then waits.
#pragma once

#include "plan/decision.hpp"

namespace shoal::plan {

// Lets go each task that is past its restart delay, whose slot's last task has stopped (or has had a minute to), and
// whose host ports and named volumes no stopping task on its node still holds.
Decision start_tasks(const Snapshot& snapshot, const std::set<TaskId>& tasks, const Context& context);

}  // namespace shoal::plan
