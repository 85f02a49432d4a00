#include "api/routes.hpp"

#include "api/handlers/access.hpp"
#include "api/handlers/containers.hpp"
#include "api/handlers/events.hpp"
#include "api/handlers/logs.hpp"
#include "api/handlers/networks.hpp"
#include "api/handlers/node_volumes.hpp"
#include "api/handlers/overview.hpp"
#include "api/handlers/reads.hpp"
#include "api/handlers/stacks.hpp"
#include "api/handlers/swarm_import.hpp"
#include "api/handlers/system.hpp"
#include "api/handlers/task_containers.hpp"
#include "api/handlers/volume_move.hpp"
#include "api/handlers/volumes.hpp"
#include "api/handlers/writes.hpp"
#include "io/async/loop.hpp"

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

HandlerResult timed(RequestContext& call, Histogram& durations, HandlerResult handler) {
  auto handled = co_await handler;
  durations.observe(io::now() - call.began);
  co_return handled;
}

template <auto Read>
HandlerResult query(RequestContext& call) {
  return timed(call, call.context.activity.reads, serve_query(call, Read));
}

template <auto Select>
HandlerResult list(RequestContext& call) {
  return timed(call, call.context.activity.reads, call.reply_with_list([&call] { return make_list(call, Select); }));
}

template <auto ToCommand>
HandlerResult edit(RequestContext& call) {
  return timed(call, call.context.activity.writes, serve_edit(call, ToCommand));
}

// The audit trail gets the leader's entry for a command. This is for other calls that change something, or give a key.
HandlerResult serve_recorded(RequestContext& call, Handler handler) {
  auto done = co_await call.record();
  if (done) done = co_await handler(call);
  co_return done;
}

template <Handler Serve>
HandlerResult recorded(RequestContext& call) {
  return serve_recorded(call, Serve);
}

HandlerResult to_engine(RequestContext& call) { return call.forward(); }

// `docker inspect NAME` tries each kind of object in turn, and stops at any error but 404.
HandlerResult inspect_engine_object(RequestContext& call) {
  if (!is_admin(call.request.rights)) {
    co_return fail(ErrorKind::not_found,
                   "{} not found, since only an admin sees the engine's images, volumes and plugins; ask an admin",
                   call.request.reference);
  }
  auto forwarded = co_await call.forward();
  co_return forwarded;
}

template <ContainerUse Use, Handler Serve = to_engine>
HandlerResult container(RequestContext& call) {
  return serve_container(call, Use, Serve);
}

constexpr Permission reader = Permission::read;
constexpr Permission viewer = Permission::view;
constexpr Permission cluster_viewer = Permission::view_cluster;
constexpr Permission deployer = Permission::deploy;
constexpr Permission admin = Permission::admin;
constexpr Permission manager = Permission::manager;
constexpr Quorum needed = Quorum::needed;
constexpr Quorum wanted = Quorum::wanted;
constexpr BlobKind secret = BlobKind::secret;
constexpr BlobKind config = BlobKind::config;
constexpr ContainerUse reading = ContainerUse::reading;
constexpr ContainerUse entering = ContainerUse::entering;
constexpr ContainerUse acting = ContainerUse::recorded;

// The first route that matches wins.
constexpr Route routes[] = {
    {reader, "GET", "/_ping", ping},
    {reader, "HEAD", "/_ping", ping},
    {reader, "GET", "/version", show_version},
    {reader, "GET", "/info", show_info, wanted},
    {reader, "GET", "/events", stream_events},

    {cluster_viewer, "GET", "/shoal/doctor", show_diagnosis},
    {viewer, "GET", "/shoal/status", show_status, wanted},
    {viewer, "GET", "/shoal/top", show_usage, needed},
    {cluster_viewer, "GET", "/shoal/nodes/*/drain", show_drain_preview, needed},
    {viewer, "GET", "/shoal/settings", query<show_settings>, needed},
    {admin, "POST", "/shoal/settings", edit<change_settings>, needed},
    {admin, "GET", "/shoal/backup", refuse_backup_by_get},
    {admin, "POST", "/shoal/backup", recorded<send_backup>, needed},
    {admin, "POST", "/shoal/restore", recorded<restore_backup>},
    {admin, "GET", "/shoal/import", show_import_progress},
    {admin, "POST", "/shoal/import", recorded<run_import>},
    {admin, "GET", "/shoal/access", list_grants, needed},
    {admin, "POST", "/shoal/access", create_grant, needed},
    {admin, "DELETE", "/shoal/access/*", edit<revoke_grant>, needed},
    {admin, "GET", "/shoal/audit", list_audit_entries},
    {viewer, "GET", "/shoal/secrets/*/history", query<show_blob_history<secret>>, needed},
    {deployer, "POST", "/shoal/secrets/*/rollback", edit<roll_back_blob<secret>>, needed},
    {viewer, "GET", "/shoal/configs/*/history", query<show_blob_history<config>>, needed},
    {deployer, "POST", "/shoal/configs/*/rollback", edit<roll_back_blob<config>>, needed},
    {deployer, "POST", "/shoal/stacks/*/deploy", deploy_stack, needed},
    {deployer, "POST", "/shoal/stacks/*/rollback", roll_back_stack, needed},
    {viewer, "GET", "/shoal/stacks/*/history", show_stack_history, needed},
    {viewer, "GET", "/shoal/stacks/*/rollout", show_stack_rollout, needed},
    {viewer, "GET", "/shoal/services/*/rollout", show_service_rollout, needed},
    {deployer, "POST", "/shoal/services/*/run", edit<run_job>, needed},
    {viewer, "GET", "/shoal/rebalance", show_rebalance_preview, needed},
    {deployer, "POST", "/shoal/rebalance", edit<rebalance_services>, needed},
    {cluster_viewer, "GET", "/shoal/volumes", list<list_volumes>, needed},
    {admin, "POST", "/shoal/volumes/release", edit<release_volumes>, needed},
    {admin, "POST", "/shoal/volumes/move", move_volume, needed},
    {admin, "DELETE", "/shoal/volumes/*", remove_volume_copy, needed},

    {manager, "GET", "/shoal/node/usage", show_node_usage},
    {manager, "GET", "/shoal/node/volumes/*/archive", send_node_volume},
    {manager, "GET", "/shoal/node/volumes/*/digest", digest_node_volume},
    {manager, "GET", "/shoal/node/volumes/*", examine_node_volume},
    {manager, "POST", "/shoal/node/volumes/*/prepare", prepare_node_volume},
    {manager, "PUT", "/shoal/node/volumes/*/archive", receive_node_volume},
    {manager, "POST", "/shoal/node/volumes/*/install", install_node_volume},
    {manager, "DELETE", "/shoal/node/volumes/*", remove_node_volume},

    {viewer, "GET", "/swarm", query<inspect_swarm>, needed},
    {admin, "POST", "/swarm/init", recorded<init_swarm>},
    {admin, "POST", "/swarm/join", recorded<join_swarm>},
    {admin, "POST", "/swarm/leave", recorded<leave_swarm>},
    {admin, "POST", "/swarm/update", edit<update_swarm>, needed},
    {admin, "POST", "/swarm/unlock", recorded<unlock_swarm>},
    {admin, "GET", "/swarm/unlockkey", recorded<query<show_unlock_key>>, needed},

    {reader, "GET", "/nodes", list<list_nodes>, needed},
    {reader, "GET", "/nodes/*", query<inspect_node>, needed},
    {admin, "POST", "/nodes/*/update", edit<update_node>, needed},
    {admin, "DELETE", "/nodes/*", edit<remove_node>, needed},

    {reader, "GET", "/services", list<list_services>, needed},
    {viewer, "GET", "/services/*/logs", stream_service_logs, needed},
    {reader, "GET", "/services/*", query<inspect_service>, needed},
    {deployer, "POST", "/services/create", edit<create_service>, needed},
    {deployer, "POST", "/services/*/update", edit<update_service>, needed},
    {deployer, "DELETE", "/services/*", edit<remove_service>, needed},

    {reader, "GET", "/tasks", list<list_tasks>, needed},
    {viewer, "GET", "/tasks/*/logs", stream_task_logs, needed},
    {reader, "GET", "/tasks/*", query<inspect_task>, needed},

    {viewer, "GET", "/secrets", list<list_blobs<secret>>, needed},
    {viewer, "GET", "/secrets/*", query<inspect_blob<secret>>, needed},
    {deployer, "POST", "/secrets/create", edit<create_blob<secret>>, needed},
    {deployer, "POST", "/secrets/*/update", edit<update_blob<secret>>, needed},
    {deployer, "DELETE", "/secrets/*", edit<remove_blob<secret>>, needed},

    {viewer, "GET", "/configs", list<list_blobs<config>>, needed},
    {viewer, "GET", "/configs/*", query<inspect_blob<config>>, needed},
    {deployer, "POST", "/configs/create", edit<create_blob<config>>, needed},
    {deployer, "POST", "/configs/*/update", edit<update_blob<config>>, needed},
    {deployer, "DELETE", "/configs/*", edit<remove_blob<config>>, needed},

    {reader, "GET", "/networks", list_networks, wanted},
    {reader, "GET", "/networks/", list_networks, wanted},
    {reader, "GET", "/networks/*", inspect_network, wanted},
    {deployer, "POST", "/networks/create", create_network},
    {admin, "POST", "/networks/prune", recorded<prune_networks>, wanted},
    {admin, "POST", "/networks/*/connect", recorded<connect_container>},
    {admin, "POST", "/networks/*/disconnect", recorded<disconnect_container>},
    {deployer, "DELETE", "/networks/*", remove_network, wanted},

    {viewer, "GET", "/containers/json", list_containers},
    {viewer, "GET", "/containers/*/json", container<reading, inspect_container>},
    {viewer, "GET", "/containers/*/logs", container<reading, forward_container_logs>},
    {viewer, "GET", "/containers/*/top", container<reading, forward_container_top>},
    {viewer, "GET", "/containers/*/stats", container<reading>},
    {viewer, "POST", "/containers/*/wait", container<reading>},
    {deployer, "GET", "/containers/*/changes", container<entering>},
    {deployer, "POST", "/containers/*/resize", container<entering>},
    {deployer, "HEAD", "/containers/*/archive", container<entering>},
    {deployer, "GET", "/containers/*/archive", container<acting>},
    {deployer, "PUT", "/containers/*/archive", container<acting>},
    {deployer, "GET", "/containers/*/export", container<acting>},
    {deployer, "POST", "/containers/*/attach", container<acting>},
    {deployer, "GET", "/containers/*/attach/ws", container<acting>},
    {deployer, "POST", "/containers/*/kill", container<acting>},
    {deployer, "POST", "/containers/*/stop", container<acting>},
    {deployer, "POST", "/containers/*/restart", container<acting, restart_container>},
    {deployer, "POST", "/containers/*/exec", create_exec},
    {deployer, "POST", "/exec/*/start", forward_exec_call},
    {deployer, "POST", "/exec/*/resize", forward_exec_call},
    {deployer, "GET", "/exec/*/json", forward_exec_call},
    {admin, "POST", "/containers/create", recorded<create_container>},
    {admin, "POST", "/containers/*/start", recorded<start_container>},

    // `docker stack deploy` has the engine find each image's digest, and `docker login` has it check the password.
    {deployer, "GET", "/distribution/*/json", to_engine},
    {deployer, "POST", "/auth", to_engine},

    {viewer, "GET", "/images/*/json", inspect_engine_object},
    {viewer, "GET", "/plugins/*/json", inspect_engine_object},
    {viewer, "GET", "/volumes/*", inspect_engine_object},
    {admin, "POST", "/volumes/create", recorded<create_volume>},
    {admin, "PUT", "/volumes/*", update_volume},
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
    if (const auto reference = match_path(route.pattern, path)) return RouteMatch{&route, *reference};
  }
  return std::nullopt;
}

Result<> check_permission(const Actor& actor, const Rights& rights, Permission permission) {
  if (permission == Permission::manager && actor.via != Via::manager)
    return fail(ErrorKind::forbidden, "only a manager's daemon makes that call; use the `shoal` command instead");
  Role least = Role::admin;
  if (permission == Permission::read) least = Role::read;
  if (permission == Permission::view || permission == Permission::view_cluster) least = Role::view;
  if (permission == Permission::deploy) least = Role::deploy;
  if (rights.role >= least && (permission != Permission::view_cluster || rights.stacks.empty())) return {};
  if (rights.role == Role::read) {
    return fail(ErrorKind::forbidden,
                "this socket only reads the cluster's nodes, services, tasks and networks; remove the service's label "
                "shoal.api if it needs more");
  }
  if (rights.role >= least)
    return fail(ErrorKind::forbidden, "that covers the whole cluster, and this grant only some stacks; ask an admin");
  return fail(ErrorKind::forbidden, "that needs the role {}, and the grant {} has the role {}; ask an admin", least,
              actor.name, rights.role);
}

}  // namespace shoal::api
