// Holds a service's new tasks back until what shoal.after names is ready.
//
// A task waits before it has an address or a node. So it takes no room that its dependency needs, and the task that it
// is to replace goes on serving.
//
// The first tasks of a spec wait for the newest spec of a service, and for the latest run of a job. Once the spec has
// run, any healthy task of that service will do, and no job is waited for. A failed migration therefore holds up the
// update that needs it, but not the restart of what ran before.
#pragma once

#include "plan/decision.hpp"

namespace shoal::plan {

// Refuses a spec whose dependencies lead back to it.
[[nodiscard]] Result<> check_no_cycle(const Snapshot& snapshot, const ServiceSpec& spec);

struct UnmetDependency {
  std::string text;
  bool needs_operator = false;  // Waiting alone will not meet it.
};

std::optional<UnmetDependency> find_unmet_dependency(const Snapshot& snapshot, const Service& service);

// Writes why some of these new tasks have to wait, and takes those out of the set.
Batch hold_for_dependencies(const Snapshot& snapshot, std::set<TaskId>& tasks, const Context& context);

// Whether the change may have met a dependency, or changed what its waiters should say.
bool may_affect_dependencies(const Snapshot& snapshot, const Diff& diff);

}  // namespace shoal::plan
