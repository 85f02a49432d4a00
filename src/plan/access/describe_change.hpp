// What the audit trail says of a command that has succeeded.
#pragma once

#include "plan/commands/execute.hpp"

namespace shoal::plan {

// Fills in the action, the target and the detail. Nothing for a command that is only a step of another one. `snapshot`
// is the state before the edit.
std::optional<AuditEntry> describe_change(const Command& command, const Edit& edit, const Snapshot& snapshot);

}  // namespace shoal::plan
