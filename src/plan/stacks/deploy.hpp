// Deploys a whole stack, or rolls one back, in one batch.
//
// A deploy is a series of ordinary commands, each with its usual checks. They run on a copy of the snapshot, so each
// sees what those before it did, and one refusal discards them all.
#pragma once

#include "model/command.hpp"
#include "model/reports/rollout.hpp"
#include "model/state/snapshot.hpp"
#include "plan/context.hpp"

namespace shoal::plan {

// What the command, a DeployStack or a RollBackStack, would do. It fails as the command would.
[[nodiscard]] Result<StackPlan> preview_stack_command(const Snapshot& snapshot, const Submission& submission,
                                                      Context context);

}  // namespace shoal::plan
