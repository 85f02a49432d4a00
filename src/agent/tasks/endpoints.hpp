// Which engine networks a task's container joins, and how. Pure.
#pragma once

#include "agent/tasks/create_request.hpp"
#include "network/data_plane.hpp"

namespace shoal::agent {

// The task's overlays, ingress among them if it has that, and its other networks. They come in the order of their
// names, as the engine numbers its interfaces. Fails if one has been removed.
[[nodiscard]] Result<std::vector<Link>> links_of(const Task& task, const TaskTemplate& task_template,
                                                 const Topology& topology, const network::DataPlane& data_plane);

}  // namespace shoal::agent
