// The one table of the calls that Shoal answers or edits. Any other goes to the engine as it is.
#pragma once

#include "api/call.hpp"

namespace shoal::api {

struct Match {
  Handler handler;
  std::string_view reference;  // Points into the path.
};

// Takes the path without its version.
std::optional<Match> find_route(std::string_view method, std::string_view path);

}  // namespace shoal::api
