// How a node says that a task, though still running, must get no more traffic.
#pragma once

#include <string_view>

namespace shoal {

// The error in a task's status from the moment that it fails its health check until its container has stopped.
inline constexpr std::string_view unhealthy_error = "unhealthy; stopping it";

}  // namespace shoal
