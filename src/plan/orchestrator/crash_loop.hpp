// When a slot's restarts amount to a crash loop, and when that is over.
#pragma once

#include "plan/orchestrator/orchestrator_pass.hpp"

namespace shoal::plan {

// Whether a task that has ended ran for long enough to break a series of crashes.
bool ran_steadily(const Task& ended);

// The value of `Task::failures` for the task that restarts this one.
std::uint32_t failures_up_to(const Task& ended, const RestartPolicy& policy);

// How many tasks in a row have failed before the slot's head could prove itself. It is 0 if the slot is in no crash
// loop, and stays above 0 while the head has been running only briefly.
std::uint32_t crash_loop_length(const Slot& slot, Timestamp now);

}  // namespace shoal::plan
