// Spreads a replicated service over the nodes again.
//
// A rebalancing begins with `shoal rebalance`, or under shoal.rebalance when the set of steady nodes changes. It moves
// slots by the service's update order, parallelism and delay. It ends when the spread is even, or at the first move
// that fails, so a node on which the tasks cannot run costs one attempt.
#pragma once

#include "model/reports/rollout.hpp"
#include "plan/orchestrator/orchestrator_pass.hpp"

namespace shoal::plan {

// The orchestrator's step.
void rebalance(OrchestratorPass& pass);

inline bool is_being_rebalanced(const Service& service) { return service.rebalance.began != 0; }

// The service must be replicated. It lists no more moves than one step makes.
RebalancePreview preview_rebalance(const Snapshot& snapshot, const Service& service);

}  // namespace shoal::plan
