// Bounds the work that a controller does in one round of planning, and so the size of a commit and the time for which
// clients wait. Work is counted and not timed, so the same state always gives the same steps.
#pragma once

#include <cstddef>

#include "plan/decision.hpp"

namespace shoal::plan {

class RoundAllowance {
 public:
  // Rough costs, in units of one object that is read.
  static constexpr std::size_t decision_cost = 8;  // To decide about one task.
  static constexpr std::size_t write_cost = 32;

  // As much work as it takes to write this many full batches.
  explicit RoundAllowance(std::size_t batches) : limit_(batches * max_step_size * write_cost) {}

  // The step that uses up the allowance is finished all the same, so every round makes progress.
  void spend(std::size_t cost) { spent_ += cost; }
  bool is_spent() const { return spent_ >= limit_; }
  void renew() { spent_ = 0; }

 private:
  std::size_t limit_;
  std::size_t spent_ = 0;
};

}  // namespace shoal::plan
