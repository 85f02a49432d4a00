// What a slot will start on once `shoal volume release` has let it leave its data.
#pragma once

#include "plan/scheduler/data_locator.hpp"

namespace shoal::plan {

struct ReleasedSlot {
  const Task* task;
  DataLocation location;
};

// One line for each slot. Fails if the scheduler would have to guess between copies of a volume on other nodes.
[[nodiscard]] Result<std::vector<std::string>> describe_release(const Snapshot& snapshot,
                                                                const std::vector<ReleasedSlot>& slots);

}  // namespace shoal::plan
