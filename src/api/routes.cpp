#include "api/routes.hpp"

#include "api/handlers/containers.hpp"
#include "api/handlers/events.hpp"
#include "api/handlers/logs.hpp"
#include "api/handlers/networks.hpp"
#include "api/handlers/reads.hpp"
#include "api/handlers/swarm_import.hpp"
#include "api/handlers/system.hpp"
#include "api/handlers/volumes.hpp"
#include "api/handlers/writes.hpp"

namespace shoal::api {
namespace {

HandlerResult serve_query(RequestContext& call, JsonReply (*answer)(const Query&)) {
  const auto snapshot = call.context.cluster.snapshot();
  if (!snapshot) co_return propagate(snapshot);
  const Query query{**snapshot, call.request};
  auto json = answer(query);
  if (!json) co_return propagate(json);
  co_await call.reply(std::move(*json));
  co_return {};
}

ListReply make_list(const RequestContext& call, ListReply (*select)(const Query&)) {
  const auto snapshot = call.context.cluster.snapshot();
  if (!snapshot) return propagate(snapshot);
  return select({**snapshot, call.request});
}

HandlerResult serve_edit(RequestContext& call, Result<Command> (*to_command)(const Request&)) {
  const auto read = co_await call.read_body();
  if (!read) co_return read;
  auto command = to_command(call.request);
  if (!command) co_return propagate(command);
  const auto usable = co_await refuse_local_networks(call.context, *command);
  if (!usable) co_return usable;
  auto submitted = co_await call.submit(std::move(*command));
  co_return submitted;
}

template <auto Read>
HandlerResult query(RequestContext& call) {
  return serve_query(call, Read);
}

template <auto Select>
HandlerResult list(RequestContext& call) {
  return call.reply_with_list([&call] { return make_list(call, Select); });
}

template <auto ToCommand>
HandlerResult edit(RequestContext& call) {
  return serve_edit(call, ToCommand);
}

struct Route {
  std::string_view method;
  std::string_view pattern;  // A `*` matches any non-empty text, slashes included.
  Handler handler;
  Quorum quorum = Quorum::unused;
};

constexpr Quorum needed = Quorum::needed;
constexpr Quorum wanted = Quorum::wanted;
constexpr BlobKind secret = BlobKind::secret;
constexpr BlobKind config = BlobKind::config;

// The first route that matches wins.
constexpr Route routes[] = {
    {"GET", "/_ping", ping},
    {"HEAD", "/_ping", ping},
    {"GET", "/version", show_version},
    {"GET", "/info", show_info, wanted},
    {"GET", "/events", stream_events},
    {"GET", "/shoal/doctor", show_diagnosis},
    {"GET", "/shoal/settings", query<show_settings>, needed},
    {"POST", "/shoal/settings", edit<change_settings>, needed},
    {"GET", "/shoal/backup", refuse_backup_by_get},
    {"POST", "/shoal/backup", send_backup, needed},
    {"POST", "/shoal/restore", restore_backup},
    {"GET", "/shoal/import", show_import_progress},
    {"POST", "/shoal/import", run_import},
    {"GET", "/shoal/secrets/*/history", query<show_blob_history<secret>>, needed},
    {"POST", "/shoal/secrets/*/rollback", edit<roll_back_blob<secret>>, needed},
    {"GET", "/shoal/configs/*/history", query<show_blob_history<config>>, needed},
    {"POST", "/shoal/configs/*/rollback", edit<roll_back_blob<config>>, needed},
    {"GET", "/shoal/volumes", list<list_volumes>, needed},
    {"POST", "/shoal/volumes/release", edit<release_volumes>, needed},

    {"GET", "/swarm", query<inspect_swarm>, needed},
    {"POST", "/swarm/init", init_swarm},
    {"POST", "/swarm/join", join_swarm},
    {"POST", "/swarm/leave", leave_swarm},
    {"POST", "/swarm/update", edit<update_swarm>, needed},
    {"POST", "/swarm/unlock", unlock_swarm},
    {"GET", "/swarm/unlockkey", query<show_unlock_key>, needed},

    {"GET", "/nodes", list<list_nodes>, needed},
    {"GET", "/nodes/*", query<inspect_node>, needed},
    {"POST", "/nodes/*/update", edit<update_node>, needed},
    {"DELETE", "/nodes/*", edit<remove_node>, needed},

    {"GET", "/services", list<list_services>, needed},
    {"GET", "/services/*/logs", stream_service_logs, needed},
    {"GET", "/services/*", query<inspect_service>, needed},
    {"POST", "/services/create", edit<create_service>, needed},
    {"POST", "/services/*/update", edit<update_service>, needed},
    {"DELETE", "/services/*", edit<remove_service>, needed},

    {"GET", "/tasks", list<list_tasks>, needed},
    {"GET", "/tasks/*/logs", stream_task_logs, needed},
    {"GET", "/tasks/*", query<inspect_task>, needed},

    {"GET", "/secrets", list<list_blobs<secret>>, needed},
    {"GET", "/secrets/*", query<inspect_blob<secret>>, needed},
    {"POST", "/secrets/create", edit<create_blob<secret>>, needed},
    {"POST", "/secrets/*/update", edit<update_blob<secret>>, needed},
    {"DELETE", "/secrets/*", edit<remove_blob<secret>>, needed},

    {"GET", "/configs", list<list_blobs<config>>, needed},
    {"GET", "/configs/*", query<inspect_blob<config>>, needed},
    {"POST", "/configs/create", edit<create_blob<config>>, needed},
    {"POST", "/configs/*/update", edit<update_blob<config>>, needed},
    {"DELETE", "/configs/*", edit<remove_blob<config>>, needed},

    {"GET", "/networks", list_networks, wanted},
    {"GET", "/networks/", list_networks, wanted},
    {"GET", "/networks/*", inspect_network, wanted},
    {"POST", "/networks/create", create_network},
    {"POST", "/networks/prune", prune_networks, wanted},
    {"POST", "/networks/*/connect", connect_container},
    {"POST", "/networks/*/disconnect", disconnect_container},
    {"DELETE", "/networks/*", remove_network, wanted},

    {"GET", "/containers/json", list_containers},
    {"GET", "/containers/*/json", inspect_container},
    {"POST", "/containers/create", create_container},
    {"POST", "/containers/*/start", start_container},
    {"POST", "/containers/*/restart", restart_container},

    {"POST", "/volumes/create", create_volume},
    {"PUT", "/volumes/*", update_volume},
};

// The text that the `*` matches, or nothing if the path does not match the pattern.
std::optional<std::string_view> match_path(std::string_view pattern, std::string_view path) {
  const auto [head, tail] = cut(pattern, '*');
  if (!tail) return path == pattern ? std::optional{std::string_view{}} : std::nullopt;
  const std::size_t fixed = head.size() + tail->size();
  if (path.size() <= fixed || !path.starts_with(head) || !path.ends_with(*tail)) return std::nullopt;
  return path.substr(head.size(), path.size() - fixed);
}

}  // namespace

std::optional<RouteMatch> find_route(std::string_view method, std::string_view path) {
  for (const Route& route : routes) {
    if (route.method != method) continue;
    if (const auto reference = match_path(route.pattern, path))
      return RouteMatch{route.handler, *reference, route.quorum};
  }
  return std::nullopt;
}

}  // namespace shoal::api
