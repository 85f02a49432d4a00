// The one table of the calls that Shoal answers or edits, and of who may make them. Any other goes to the engine as it
// is, and only for an admin.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

// The least that a client needs. A handler may refuse more, by the objects that a request names.
enum class Permission {
  read,
  view,
  view_cluster,  // The role view, for a reply that cannot be narrowed to some stacks.
  deploy,
  admin,
  manager,  // For the calls between nodes, which are no part of the public API.
};

// Whether a call first catches up with the other managers, so that its read is linearizable. Without a quorum, a
// `needed` call fails, and a `wanted` call goes on with what this node and its engine know.
enum class Quorum { unused, wanted, needed };

struct Route {
  Permission permission;
  std::string_view method;
  std::string_view pattern;  // A `*` matches any non-empty text, slashes included.
  Handler handler;
  Quorum quorum = Quorum::unused;
};

struct RouteMatch {
  const Route* route;
  std::string_view reference;  // Points into the path.
};

// Takes the path without its version.
std::optional<RouteMatch> find_route(std::string_view method, std::string_view path);

// Fails as `forbidden`.
[[nodiscard]] Result<> check_permission(const Actor& actor, const Rights& rights, Permission permission);

}  // namespace shoal::api
