// Windows' Host Networking Service, through the JSON API that the engine uses too. Windows only.
#pragma once

#include "base/json.hpp"

namespace shoal::network {

// Returns the reply's `Output`. It blocks, and has no deadline.
[[nodiscard]] Result<Json> call_hns(std::string_view method, std::string_view path, const Json& request = {});

}  // namespace shoal::network
