// Blue/green replacement of a service under one name. The predecessors keep the traffic until all tasks of the new
// service have run steadily. Then they are retired: their tasks stop, and the traffic moves in the same commit.
#pragma once

#include "plan/orchestrator/orchestrator_pass.hpp"

namespace shoal::plan {

// Steps of `orchestrate`: the first for a service that has predecessors, the second for a retired predecessor.
void take_over(OrchestratorPass& pass);
void wind_down(OrchestratorPass& pass);

// The live tasks of the service's other generations, on the task's node, that hold a host port or write to a volume
// that the task needs.
std::vector<const Task*> conflicting_tasks(const Snapshot& snapshot, const Task& task);
// The live tasks of the service's predecessors that would be stopped for a task of this template on their node.
std::vector<const Task*> displaced_by(const Snapshot& snapshot, const TaskTemplate& task_template);

// Deletes a service. A predecessor that has the traffic goes on serving, and a holder gives its name back.
Batch delete_service(const Snapshot& snapshot, const Service& service);

}  // namespace shoal::plan
