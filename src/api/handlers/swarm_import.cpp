#include "api/handlers/swarm_import.hpp"

#include <algorithm>

namespace shoal::api {
namespace {

bool edits_swarm(std::string_view method, std::string_view path) {
  constexpr std::array collections{"/swarm",   "/nodes",    "/services",     "/secrets",
                                   "/configs", "/networks", "/shoal/restore"};
  return method != "GET" && path != "/swarm/unlock" &&
         std::ranges::any_of(collections, [path](std::string_view prefix) { return path.starts_with(prefix); });
}

// An init or a join must never start a Swarm behind Shoal's back.
bool is_always_answered_by_shoal(std::string_view path) {
  constexpr std::array paths{"/_ping", "/version", "/info", "/swarm/init", "/swarm/join"};
  return path.starts_with("/shoal/") || std::ranges::count(paths, path) > 0;
}

}  // namespace

HandlerResult run_import(RequestContext& call) {
  auto request = co_await call.read_decoded<ImportRequest>();
  if (!request) co_return propagate(request);
  const auto report = co_await call.context.swarm_import.run(std::move(*request));
  if (!report) co_return propagate(report);
  co_await call.reply(encode(*report));
  co_return {};
}

HandlerResult show_import_progress(RequestContext& call) {
  co_await call.reply(encode(call.context.swarm_import.progress()));
  co_return {};
}

Result<std::optional<RouteMatch>> route_beside_swarm(const SwarmImport& swarm_import, std::string_view method,
                                                     std::string_view path) {
  if (swarm_import.is_under_way() && edits_swarm(method, path))
    return fail(ErrorKind::unavailable, "{}", swarm_import.advice());
  if (swarm_import.is_swarm_in_charge() && !is_always_answered_by_shoal(path)) return std::nullopt;
  return find_route(method, path);
}

}  // namespace shoal::api
