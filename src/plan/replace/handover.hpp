// How a service takes over from its predecessors. They keep the traffic until all of its tasks have proved steady.
#pragma once

#include "plan/orchestrator/orchestrator_pass.hpp"

namespace shoal::plan {

// The steps of `orchestrate` for a holder that has predecessors, and for one of those once it is retired.
void take_over(OrchestratorPass& pass);
void wind_down(OrchestratorPass& pass);

// The live tasks of other services in its line, on its node, that hold a host port or write to a volume that it needs.
std::vector<const Task*> conflicting_tasks(const Snapshot& snapshot, const Task& task);
// The live tasks of its service's predecessors that will stop for it if it comes to their node.
std::vector<const Task*> displaced_by(const Snapshot& snapshot, const TaskTemplate& task_template);

// Deletes a service. A predecessor that has the traffic goes on serving, and a holder gives its name back.
Batch delete_service(const Snapshot& snapshot, const Service& service);

}  // namespace shoal::plan
