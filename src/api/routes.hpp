// The one table of the calls that Shoal answers or edits. Any other goes to the engine as it is.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

// Whether a call first catches up with the other managers. One that only wants to can do with the engine's part.
enum class Quorum { unused, wanted, needed };

struct Match {
  Handler handler;
  std::string_view reference;  // Points into the path.
  Quorum quorum;
};

// Takes the path without its version.
std::optional<Match> find_route(std::string_view method, std::string_view path);

}  // namespace shoal::api
