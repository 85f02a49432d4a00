// A stack's revisions: recording one, and going back to one.
#pragma once

#include "model/command.hpp"
#include "plan/decision.hpp"

namespace shoal::plan {

// The spec with its networks given by name, as a deploy gives them.
ServiceSpec with_network_names(ServiceSpec spec, const Snapshot& snapshot);

// Records the stack as the snapshot has it, unless its latest revision is the same.
Batch record_revision(const Snapshot& snapshot, const std::string& stack, std::string author, std::string summary,
                      const Context& context);

// Revisions hold environment values, so they go when the stack does.
void forget_history_with_last_service(Batch& batch, const Service& removed, const Snapshot& snapshot);

[[nodiscard]] Result<const StackRevision*> find_revision(const Snapshot& snapshot, const RollBackStack& command);

// The deploy that brings the revision back. Fails if one of its secrets or configs has been removed.
[[nodiscard]] Result<DeployStack> deploy_of_revision(const Snapshot& snapshot, const StackRevision& revision);

}  // namespace shoal::plan
