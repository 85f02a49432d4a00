#include "plan/step_budget.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace shoal::plan {
namespace {

constexpr std::size_t base_steps = 2000;
constexpr std::size_t steps_per_service = 20;
constexpr std::size_t steps_per_task = 10;
// A controller that takes one of this many last steps is named in the log.
constexpr std::size_t reported_steps = 100;

}  // namespace

StepBudget::StepBudget(const Snapshot& snapshot)
    : task_allowance_(steps_per_task * snapshot.all<Task>().size()),
      max_services_seen_(snapshot.all<Service>().size()) {}

bool StepBudget::spend(std::string_view controller, const Snapshot& snapshot) {
  max_services_seen_ = std::max(max_services_seen_, snapshot.all<Service>().size());
  const std::size_t max_steps = base_steps + task_allowance_ + (steps_per_service * max_services_seen_);
  ++steps_;
  if (steps_ + reported_steps > max_steps) unsettled_.emplace(controller);
  return steps_ < max_steps;
}

std::string StepBudget::describe_overrun() const {
  return fmt::format(
      "planning did not settle in {} steps (still writing: {}), so it is committed as far as it got and tried again; "
      "this is a bug in Shoal, please report it",
      steps_, join(unsettled_, ", "));
}

}  // namespace shoal::plan
