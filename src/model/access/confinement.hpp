// What the role `deploy` may run: containers that reach neither their host nor another stack's data.
#pragma once

#include "base/error.hpp"
#include "model/state/snapshot.hpp"

namespace shoal {

// A new object must carry the label of one of the stacks, and have a name that starts with that stack's.
[[nodiscard]] Result<> check_belongs_to_stack(const Rights& rights, std::string_view kind, const std::string& name,
                                              const Labels& labels);

// Fails as `forbidden`, naming the first part of the spec that goes beyond the rights.
[[nodiscard]] Result<> check_confined(const Rights& rights, const ServiceSpec& spec, const Snapshot& snapshot);
// The same for the spec that a task was made from. Whoever can enter its container has all that the spec gave it.
[[nodiscard]] Result<> check_confined(const Rights& rights, const TaskTemplate& task_template,
                                      const Snapshot& snapshot);

}  // namespace shoal
