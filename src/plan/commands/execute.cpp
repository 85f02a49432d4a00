#include "plan/commands/execute.hpp"

#include "plan/access/audit_trail.hpp"
#include "plan/access/authorize.hpp"
#include "plan/access/describe_change.hpp"
#include "plan/commands/commands.hpp"

namespace shoal::plan {

Result<Edit> execute(const Snapshot& snapshot, const Command& command, const Context& context) {
  return std::visit([&](const auto& chosen) { return run(snapshot, chosen, context); }, command);
}

Result<Edit> execute(const Snapshot& snapshot, const Submission& submission, const Context& context) {
  if (const auto allowed = authorize(submission, snapshot, context); !allowed) return propagate(allowed);
  Context of_actor = context;
  of_actor.actor = submission.actor;
  auto edit = execute(snapshot, submission.command, of_actor);
  if (!edit) return edit;
  if (auto entry = describe_change(submission.command, *edit, snapshot)) {
    entry->time = context.wall_time();
    entry->actor = submission.actor;
    edit->batch.merge(append_to_audit_trail(snapshot, {&*entry, 1}));
  }
  return edit;
}

}  // namespace shoal::plan
