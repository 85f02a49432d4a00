// Tests on changes that several controllers share. A wrong "yes" costs only time; a wrong "no" leaves work undone.
#pragma once

#include "model/state/batch.hpp"

namespace shoal::plan {

// Whether the task exists after the change, is meant to run, and is in this state.
bool is_live_in_state(const Change<Task>& change, TaskState state);

// Whether a task was created, erased, abandoned or told to stop, or has ended. Most other changes are mere progress.
bool frees_resources(const Change<Task>& change);

// Whether a node joined, left, or changed in a field that the orchestrator, the allocator or the scheduler may read.
bool affects_placement(const Change<Node>& change);

// See `Notification::wakes_waiting_work`.
bool wakes_waiting_work(const Diff& diff);

}  // namespace shoal::plan
