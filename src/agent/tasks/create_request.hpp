// The engine's create request for a task. Pure.
#pragma once

#include "engine/client.hpp"
#include "model/objects/task.hpp"

namespace shoal::agent {

// One of a container's engine networks.
struct EndpointConfig {
  std::string network;
  Json settings;
};

// What the node adds to the spec.
struct NodeOverrides {
  std::vector<EndpointConfig> endpoints;  // The container is created on the first, and connected to the rest.
  std::vector<std::string> nameservers;
  std::vector<Mount> files;
  std::optional<Driver> default_log_driver;
  std::string credential_spec;  // The data of the config that the privileges name, if any.
  engine::ApiVersion engine_version;
};

// `container` is the task template's container spec, with its Go templates expanded. Fails if the engine is too old for
// a field.
[[nodiscard]] Result<Json> create_request(const Task& task, const TaskTemplate& task_template,
                                          const ContainerSpec& container, const NodeOverrides& overrides);

}  // namespace shoal::agent
