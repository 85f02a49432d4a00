// Whether a client may run a command. The leader decides this on the state that the command then runs on, so nothing
// can change in between.
#pragma once

#include "base/error.hpp"
#include "model/command.hpp"
#include "model/state/snapshot.hpp"
#include "plan/context.hpp"

namespace shoal::plan {

// Fails as `unauthorized` or `forbidden`. A command whose target does not exist passes, and is refused when it runs.
[[nodiscard]] Result<> authorize(const Submission& submission, const Snapshot& snapshot, const Context& context);

}  // namespace shoal::plan
