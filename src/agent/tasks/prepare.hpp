// Prepares a task's container, up to the point where it can be started.
#pragma once

#include "agent/tasks/task_context.hpp"
#include "engine/containers.hpp"

namespace shoal::agent {

// A task as one view has it. It holds that view, so it stays valid across waits.
struct AssignedTask {
  Ptr<View> view;
  const Assignment& assignment;
  const Task& task;
  const TaskTemplate& task_template;
};

// Nothing if the task is not in the view.
std::optional<AssignedTask> find_assigned_task(const Ptr<View>& view, const TaskId& task);

// Creates the container. The engine must already have the image.
Async<Result<>> create_container(TaskContext& context, const AssignedTask& assigned);

// Whether the container must still be connected to some networks. An engine before 25 creates it on one network only.
bool lacks_networks(const TaskContext& context, const AssignedTask& assigned, const engine::Container& container);
Async<Result<>> connect_networks(TaskContext& context, const AssignedTask& assigned,
                                 const engine::Container& container);

Async<Result<>> ensure_networks(TaskContext& context, const AssignedTask& assigned);

// The backing networks on which a running task's link has been deleted.
std::vector<std::string> broken_networks(const TaskContext& context, const AssignedTask& assigned);
// Reconnects the container to its broken networks, so that the engine asks for new links at the same addresses.
Async<Result<>> relink(TaskContext& context, const AssignedTask& assigned, engine::Container container);

// Before a Windows container starts, puts a link to each of its secrets and configs where the spec wants that file.
Async<Result<>> link_files(TaskContext& context, const AssignedTask& assigned, std::string container);

}  // namespace shoal::agent
