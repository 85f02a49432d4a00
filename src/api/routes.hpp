// The one table of the calls that Shoal answers or edits. Any other goes to the engine as it is.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

// Whether a call first catches up with the other managers, so that its read is linearizable. Without a quorum, a
// `needed` call fails, and a `wanted` call goes on with what this node and its engine know.
enum class Quorum { unused, wanted, needed };

struct RouteMatch {
  Handler handler;
  std::string_view reference;  // Points into the path.
  Quorum quorum;
};

// Takes the path without its version.
std::optional<RouteMatch> find_route(std::string_view method, std::string_view path);

}  // namespace shoal::api
