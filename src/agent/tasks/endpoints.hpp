// Which engine networks a task's container joins, and how. Pure.
#pragma once

#include "agent/tasks/create_request.hpp"
#include "network/data_plane.hpp"

namespace shoal::agent {

// The endpoints on the task's overlays, including ingress, and on its other networks. They are sorted by network name,
// the order in which the engine numbers interfaces. Fails if a network has been removed.
[[nodiscard]] Result<std::vector<EndpointConfig>> endpoints_of(const Task& task, const TaskTemplate& task_template,
                                                               const Topology& topology,
                                                               const network::DataPlane& data_plane);

// The engine's endpoint settings, with what the spec gives for this network added.
Json attachment_settings(const NetworkAttachment& attachment, const Network& network, Json settings = Json::Object{});

}  // namespace shoal::agent
