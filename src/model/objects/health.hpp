// The error that a task shows from the moment that it fails its health check until its container has stopped.
#pragma once

#include <string_view>

namespace shoal {

// Decisions read `TaskStatus::unhealthy`. Release 0.1 lacks that field and sends and compares this exact text instead,
// so the text is part of the protocol and must not change.
inline constexpr std::string_view unhealthy_error = "unhealthy; stopping it";

}  // namespace shoal
