// Which edits of a service replace its tasks.
#pragma once

#include "model/snapshot.hpp"

namespace shoal {

// Whether the service's current spec would replace the task, whatever state that is in. Any difference in the task
// template or the endpoint spec counts, except the order of unique Env keys, and a placement that its node still meets.
bool is_outdated(const Snapshot& snapshot, const Service& service, const Task& task);

}  // namespace shoal
