#include "plan/commands/execute.hpp"

#include "plan/commands/commands.hpp"

namespace shoal::plan {

Result<Edit> execute(const Snapshot& snapshot, const Command& command, const Context& context) {
  return std::visit([&](const auto& chosen) { return run(snapshot, chosen, context); }, command);
}

}  // namespace shoal::plan
