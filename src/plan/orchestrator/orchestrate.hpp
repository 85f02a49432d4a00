// The orchestrator decides which tasks a service should have: it restarts, scales, drains and updates.
#pragma once

#include "plan/orchestrator/orchestrator_pass.hpp"

namespace shoal::plan {

// The next step for one service, which may have been removed. Apply it and ask again, until the batch is empty; only
// then does `due` cover everything.
Decision orchestrate(const Snapshot& snapshot, const ServiceId& id, const Context& context);

// The steps, in order. Each may assume that those before it have nothing left to do.

// Stops the tasks that ended, cannot wait to leave their node or have been succeeded, and replaces them as the policy
// says.
void restart_tasks(OrchestratorPass& pass);
// Makes the number of filled slots what the mode asks for.
void scale(OrchestratorPass& pass);
// Moves the running replicas that must leave their node, by the service's update order and parallelism.
void drain_tasks(OrchestratorPass& pass);

// Replaces outdated slots, and keeps the update's status.
void rolling_update(OrchestratorPass& pass);

// Whether a move or an update has a task on its way to the slot that is still worth waiting for.
bool is_being_refilled(OrchestratorPass& pass, const Slot& slot);

// The settings of the service's update or rollback, with their defaults.
UpdateConfig update_config_of(const Service& service);
// Whether the end of this task counts against the update in progress.
bool fails_update(const Service& service, const Task& ended);

}  // namespace shoal::plan
