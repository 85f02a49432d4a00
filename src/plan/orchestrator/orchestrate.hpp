// The orchestrator decides which tasks a service should have: it restarts, scales, drains and updates.
#pragma once

#include "plan/orchestrator/orchestrator_pass.hpp"

namespace shoal::plan {

// The next step for one service, which may have been removed. Apply it and ask again, until the batch is empty; only
// then does `due` cover everything.
Decision orchestrate(const Snapshot& snapshot, const ServiceId& id, const Context& context);

// The steps, in order. Each may assume that those before it have nothing left to do.

// Removes the standbys that have failed, or that their slots will not take.
void remove_standbys(OrchestratorPass& pass);
// Stops the tasks that ended or cannot wait to leave their node, and replaces them as the policy says.
void restart_tasks(OrchestratorPass& pass);
// Stops each serving task whose successor runs, or waits for nothing else.
void stop_predecessors(OrchestratorPass& pass);
// Makes the number of filled slots what the mode asks for.
void scale(OrchestratorPass& pass);
// Moves the running replicas that must leave their node, by the service's update order and parallelism.
void drain_tasks(OrchestratorPass& pass);

// Replaces outdated slots, and keeps the update's status.
void rolling_update(OrchestratorPass& pass);

// Makes a standby for each of the first `count` of the slots that the update has still to replace, where that is safe.
void add_standbys(OrchestratorPass& pass, const std::vector<const Slot*>& outdated, std::uint64_t count);

// How long one slot's replacement may keep the other slots of a drained node waiting.
inline constexpr Duration replacement_timeout = 5min;

// For a slot with a predecessor: whether some node could take a task like its head, once that predecessor has stopped.
bool has_node_for_successor(const OrchestratorPass& pass, const Slot& slot, const std::vector<NodeId>& excluded = {});

// Whether a move or an update has a task on its way to the slot that is still worth waiting for.
bool is_being_refilled(OrchestratorPass& pass, const Slot& slot);

// The settings of the service's update or rollback, with their defaults.
UpdateConfig update_config_of(const Service& service);
// Whether an update or a rollback is in progress.
bool is_rolling(const Service& service);
bool is_paused(const Service& service);
// Whether the successor must not interrupt its slot, because the update is paused or is about to pause or roll back.
// One that was itself late or rejected goes ahead once it is prepared, since its failure has then been put right.
bool is_held_by_pause(const Service& service, const Task& successor);
// Whether the end of this task counts against the update in progress.
bool fails_update(const Service& service, const Task& ended);

}  // namespace shoal::plan
