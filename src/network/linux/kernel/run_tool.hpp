// Runs one of the host's networking tools, such as iptables or wg. The call blocks.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"

namespace shoal::network {

// Returns the tool's output. Fails if the tool exits with an error, and as `not_found` if it is not installed.
[[nodiscard]] Result<std::string> run_tool(const std::vector<std::string>& arguments, std::string_view input = {});

}  // namespace shoal::network
