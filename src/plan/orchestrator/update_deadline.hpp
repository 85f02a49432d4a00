// How long an update waits for a new task before it counts that task as a failure. Such a task is only marked as
// overdue: it keeps waiting, and its node keeps pulling.
#pragma once

#include "plan/orchestrator/orchestrator_pass.hpp"

namespace shoal::plan {

// The slots whose new task the update is waiting for, in order.
std::vector<const Slot*> awaited_slots(const OrchestratorPass& pass);

// Marks the new tasks of those slots that have missed their deadline, and counts them in the update's tally.
void mark_overdue_tasks(OrchestratorPass& pass, const std::vector<const Slot*>& awaited, const UpdateConfig& config);

// Such as "it could not be placed in time: no suitable node (...)".
std::string describe_overdue(const Snapshot& snapshot, const Task& task);

}  // namespace shoal::plan
