// Bounds the planning that follows from a change, so that controllers which never settle are reported and slowed down.
//
// A step is one batch, however many objects it writes. Sound plans take a few steps for each service, and at worst a
// few for each task, as when a drain moves replicas one at a time and none of them finds a node.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "model/state/snapshot.hpp"

namespace shoal::plan {

class StepBudget {
 public:
  // `snapshot` is the state before planning. Tasks made later add nothing, so a loop cannot raise its own budget.
  explicit StepBudget(const Snapshot& snapshot);

  // Counts a step of this controller, and returns whether another may follow. Services that clients have created
  // meanwhile raise the budget.
  [[nodiscard]] bool spend(std::string_view controller, const Snapshot& snapshot);

  // A line for the log, once `spend` has returned false. It names the controllers that took the last steps.
  std::string describe_overrun() const;

 private:
  std::size_t task_allowance_;
  std::size_t max_services_seen_;
  std::size_t steps_ = 0;
  std::set<std::string> unsettled_;
};

}  // namespace shoal::plan
