// Turns a client's command into writes, or refuses it. A refused command changes nothing.
#pragma once

#include "model/command.hpp"
#include "model/state/snapshot.hpp"
#include "plan/context.hpp"

namespace shoal::plan {

struct Edit {
  Batch batch;
  CommandResult receipt;
  std::string summary;  // For the audit trail, of a command that edits several objects.
};

// Names, subnets, VIPs and published ports are all settled here, so a client reads back a finished object.
[[nodiscard]] Result<Edit> execute(const Snapshot& snapshot, const Command& command, const Context& context);

// The same, if the actor may run the command. The writes then include the change's entry in the audit trail.
[[nodiscard]] Result<Edit> execute(const Snapshot& snapshot, const Submission& submission, const Context& context);

}  // namespace shoal::plan
