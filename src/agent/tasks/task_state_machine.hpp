// The task state machine: chooses the next step for one task from its desired and observed state. Pure.
#pragma once

#include "engine/containers.hpp"
#include "model/objects/task.hpp"

namespace shoal::agent {

enum class Step {
  wait,     // Until the container or the assignment changes.
  pull,     // Only pull the image, and leave the container for later.
  create,   // Pull the image, write the files, create the container.
  connect,  // Put the created container on the networks that it lacks.
  start,
  relink,  // Replace the links that the running container has lost.
  stop,
  release,  // It has ended: drop its secrets. The exited container stays for as long as the task is history.
  remove,
  forget,  // Nothing of it is left.
};

struct ObservedState {
  std::optional<TaskState> desired;  // None if the task is not in the view.
  TaskState reached = TaskState::assigned;
  std::optional<engine::Container> container;
  bool lacks_networks = false;
  bool was_unhealthy = false;    // The engine calls every stopped container unhealthy, so this must be remembered.
  bool was_interrupted = false;  // The engine has shut down since the container was last seen unfinished.
  bool has_lost_links = false;
  std::string check_output;  // The output of the health check that made it unhealthy.
  // It replaces a task on another node, which may have one of its volumes mounted.
  bool takes_over_volume = false;
  bool was_restarted = false;  // A user has asked for the container to be restarted.
};

struct Decision {
  Step step = Step::wait;
  std::optional<TaskState> state;  // The state to report before taking the step.
  std::string error;

  bool operator==(const Decision&) const = default;
};

// A terminal state is reported only once no container runs, because the manager then gives the addresses to others.
Decision next_step(const ObservedState& observed);

// Updates a runner's `own` status from the one that the manager has `stored`, whose state was `stored_before` when the
// runner last looked. Returns whether `own` must be sent again, because a recovery has lost it.
bool merge_stored_status(TaskStatus& own, const TaskStatus& stored, TaskState stored_before);

}  // namespace shoal::agent
