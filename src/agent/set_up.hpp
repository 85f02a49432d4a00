// Bringing a task's container into being, up to the point where it can be started.
#pragma once

#include "agent/workshop.hpp"
#include "engine/containers.hpp"

namespace shoal::agent {

// A task as one view has it. It holds that view, so it stays valid across waits.
struct Order {
  Ptr<View> view;
  const Assignment& assignment;
  const Task& task;
  const Blueprint& blueprint;
};

// Nothing if the task is not in the view.
std::optional<Order> find_order(const Ptr<View>& view, const TaskId& task);

// The image must be there.
Async<Result<>> create_container(Workshop& workshop, const Order& order);

// An engine before 25 creates a container on one network only.
bool lacks_networks(const Workshop& workshop, const Order& order, const engine::Container& container);
Async<Result<>> connect_networks(Workshop& workshop, const Order& order, const engine::Container& container);

Async<Result<>> ensure_networks(Workshop& workshop, const Order& order);

// The backing networks on which a running task's link has been deleted.
std::vector<std::string> broken_networks(const Workshop& workshop, const Order& order);
// Has the engine ask for new ones, at the same addresses.
Async<Result<>> relink(Workshop& workshop, const Order& order, engine::Container container);

// The engine relays a container's lookups. Where the container outlives it, this lets it ask our resolver directly.
Async<> keep_names_without_engine(Workshop& workshop, const Order& order, const engine::Container& container);

// Before each start, on a node that does not mount them.
Async<Result<>> copy_files(Workshop& workshop, const Order& order, std::string container);

}  // namespace shoal::agent
