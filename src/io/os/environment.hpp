// The process's environment.
#pragma once

#include <string>

namespace shoal::io {

// Without surrounding spaces. Empty if it is not set.
std::string environment_variable(const char* name);

}  // namespace shoal::io
