// A fast loop is counted in each new task, so it is seen however little history the cluster keeps. A slow loop, whose
// tasks run for some minutes each, is read from the history.
#include "plan/orchestrator/crash_loop.hpp"

#include <algorithm>

namespace shoal::plan {
namespace {

constexpr Duration steady_run = 1min;
constexpr std::uint32_t min_fast_loop_length = 2;
constexpr Duration max_slow_loop_run_time = 10min;
constexpr std::uint32_t min_slow_loop_length = 3;

Duration run_time_of(const Task& ended) {
  return ended.running_since ? ended.status.timestamp - *ended.running_since : Duration{};
}

std::uint32_t slow_loop_length(const Slot& slot, Duration head_run_time) {
  if (slot.tasks.front() != slot.head) return 0;
  std::uint32_t length = 0;
  for (; length + 1 < slot.tasks.size() && slot.tasks[length]->origin == TaskOrigin::restart; ++length) {
    const Task& earlier = *slot.tasks[length + 1];
    if (earlier.status.state != TaskState::failed || run_time_of(earlier) > max_slow_loop_run_time) break;
  }
  if (length < min_slow_loop_length) return 0;
  return head_run_time < 2 * run_time_of(*slot.tasks[1]) ? length : 0;
}

}  // namespace

bool ran_steadily(const Task& ended) { return run_time_of(ended) >= steady_run; }

std::uint32_t failures_up_to(const Task& ended, const RestartPolicy& policy) {
  const bool succeeded = ended.status.state == TaskState::complete;
  if (ran_steadily(ended)) return succeeded ? 0 : 1;
  // A command that exits with 0 and has a restart delay is a common way to run something periodically.
  if (succeeded && policy.delay.value_or(default_restart_delay) > default_restart_delay) return 0;
  return ended.failures + 1;
}

std::uint32_t crash_loop_length(const Slot& slot, Timestamp now) {
  if (slot.head == nullptr) return 0;
  const Task& head = *slot.head;
  const Duration run_time = is_running(&head) && head.running_since ? now - *head.running_since : Duration{};
  const std::uint32_t length = std::max(head.failures, head.crashes) + (is_terminal(head.status.state) ? 1 : 0);
  if (length >= min_fast_loop_length && run_time < steady_run) return length;
  return slow_loop_length(slot, run_time);
}

}  // namespace shoal::plan
