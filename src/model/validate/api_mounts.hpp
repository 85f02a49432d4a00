// The mounts of a service with shoal.api=read.
#pragma once

#include "base/error.hpp"
#include "model/objects/service.hpp"

namespace shoal {

// Whether it mounts the Docker socket, or on Windows the pipe, from its usual path.
bool is_docker_socket(const Mount& mount);

// With that label, refuses a spec that does not mount the socket, or that has another mount with the full API in it.
[[nodiscard]] Result<> check_api_mounts(const ServiceSpec& spec);

}  // namespace shoal
