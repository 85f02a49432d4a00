// Decides whether a task waits for the node that has its data, or starts elsewhere without that data.
#pragma once

#include "plan/decision.hpp"
#include "plan/scheduler/data_locator.hpp"
#include "plan/scheduler/filters.hpp"

namespace shoal::plan {

struct DataWait {
  Hold hold;
  std::optional<Timestamp> until;
};

// For a task that cannot go to the node with its data. `filter_reason` is why the location's first node refuses it, if
// the location has no problem of its own. Returns nothing once the task may go elsewhere.
std::optional<DataWait> wait_for_data(const Snapshot& snapshot, const Task& task, const DataLocation& location,
                                      std::optional<FilterReason> filter_reason, const Context& context);

}  // namespace shoal::plan
