#include "api/dispatch.hpp"

#include "api/handlers/swarm_import.hpp"
#include "api/handlers/system.hpp"
#include "api/routes.hpp"
#include "base/excerpt.hpp"
#include "base/utf8.hpp"
#include "io/async/job.hpp"
#include "model/access/authentication.hpp"

namespace shoal::api {
namespace {

constexpr std::string_view replace_prefix = "/replace/";
// A manager that is cut off would not hear of a revocation, so it ends such a client's streams this long afterwards.
constexpr Duration max_time_without_quorum = 15s;
constexpr Duration rights_check_interval = 1s;

Result<Rights> current_rights(const ServerContext& context, const Actor& actor) {
  const auto snapshot = context.cluster.snapshot();
  return snapshot ? rights_of(actor, **snapshot, io::wall_time()) : propagate(snapshot);
}

// The read is linearizable, so that a revocation holds on every manager once it has been acknowledged.
Async<Result<Rights>> authenticate(ServerContext& context, const Actor& actor) {
  if (!is_revocable(actor)) co_return Rights{.role = Role::admin};
  const auto caught_up = co_await context.cluster.catch_up();
  co_return caught_up ? current_rights(context, actor) : propagate(caught_up);
}

Async<Result<>> until_rights_end(ServerContext& context, const Actor& actor) {
  while (true) {
    co_await context.cluster_changed.wait_until(io::now() + rights_check_interval);
    const auto rights = current_rights(context, actor);
    if (failed_with(rights, ErrorKind::unauthorized)) co_return propagate(rights);
  }
}

Async<Result<>> until_quorum_is_lost(ServerContext& context) {
  Instant confirmed_at = io::now();
  while (true) {
    co_await io::sleep_for(max_time_without_quorum / 3);
    const auto caught_up = co_await context.cluster.catch_up();
    if (caught_up && context.snapshot() != nullptr) confirmed_at = io::now();
    if (io::now() - confirmed_at >= max_time_without_quorum)
      co_return fail(ErrorKind::unavailable, "this manager can no longer check the client's rights; use another");
  }
}

HandlerResult while_rights_last(RequestContext& call, HandlerResult handler) {
  return io::race(std::move(handler),
                  io::race(until_rights_end(call.context, call.actor), until_quorum_is_lost(call.context)));
}

// The engine would take a path with dots in it for another route.
bool has_dot_segment(std::string_view path) {
  return std::ranges::any_of(split(path, '/'),
                             [](std::string_view segment) { return segment == "." || segment == ".."; });
}

HandlerResult forward_unrouted(RequestContext& call) {
  const std::string& method = call.exchange.request().method;
  return method == "GET" || method == "HEAD" ? call.forward() : call.record_and_forward();
}

// Asks the engine only for a version above the advertised one, so that other swarm calls never depend on it. If the
// engine has never answered, the version is accepted, since the engine may turn out to serve it. A manager has accepted
// the version for its own engine, which may be newer than this one.
Async<Result<ApiVersion>> settle_version(ServerContext& context, const Actor& actor, std::optional<ApiVersion> asked) {
  if (asked > advertised_version(context.engine_version)) co_await context.try_refresh_engine_version();
  const ApiVersion advertised = advertised_version(context.engine_version);
  const ApiVersion version = asked.value_or(advertised);
  if (context.engine_version && version > advertised && actor.via != Via::manager)
    co_return too_new(to_string(version), advertised);
  co_return version;
}

// A client whose ping is refused does not learn the version, so its rights are checked before its version is.
HandlerResult route_request(RequestContext& call, std::optional<ApiVersion> asked) {
  auto rights = co_await authenticate(call.context, call.actor);
  if (!rights) co_return propagate(rights);
  call.request.rights = std::move(*rights);
  const auto version = co_await settle_version(call.context, call.actor, asked);
  if (!version) co_return propagate(version);
  call.request.version = *version;

  const std::string& path = call.request.target.path;
  const auto routed = route_beside_swarm(call.context.swarm_import, call.exchange.request().method, path);
  if (!routed) co_return propagate(routed);
  const Route* route = *routed ? (*routed)->route : nullptr;
  Permission permission = route != nullptr ? route->permission : Permission::admin;
  if (has_dot_segment(path)) permission = std::max(permission, Permission::admin);
  if (auto allowed = check_permission(call.actor, call.request.rights, permission); !allowed) co_return allowed;
  if (!is_admin(call.request.rights)) call.engine_target = format_target(call.request.target);

  if (route != nullptr && route->quorum != Quorum::unused && !is_revocable(call.actor)) {
    const auto caught_up = co_await call.context.cluster.catch_up();
    if (!caught_up && route->quorum == Quorum::needed) co_return caught_up;
  }
  if (route != nullptr) call.request.reference = (*routed)->reference;
  HandlerResult handler = route != nullptr ? route->handler(call) : forward_unrouted(call);
  HandlerResult watched = is_revocable(call.actor) ? while_rights_last(call, std::move(handler)) : std::move(handler);
  auto handled = co_await watched;
  co_return handled;
}

// The client is answered only once the entry is stored, which also slows one that is refused over and over.
Async<> record_refusal(RequestContext& call, Error error) {
  ++call.context.activity.refusals;
  AuditEntry entry =
      describe_request(AuditKind::refusal, call.actor, call.exchange.request().method, call.request.target);
  entry.detail = to_valid_utf8(without_middle(cut(error.message, ';').before, 250));
  call.context.local_node.record(std::move(entry));
  co_await flush_audit_entries(call.context);
}

HandlerResult dispatch(ServerContext& context, const Actor& actor, bool replaces, io::Exchange& exchange) {
  const Instant began = io::now();
  const io::Request& head = exchange.request();
  std::string_view whole_target = head.target;
  if (whole_target.starts_with(replace_prefix)) {
    whole_target.remove_prefix(replace_prefix.size() - 1);
    replaces = true;
  }
  const auto split = split_version(whole_target, advertised_version(context.engine_version));
  if (!split) co_return propagate(split);
  const auto target = io::Target::parse(split->rest);
  if (!target) co_return propagate(target);

  RequestContext call{.context = context,
                      .exchange = exchange,
                      .actor = actor,
                      .request = {.target = *target, .headers = head.headers, .replaces = replaces},
                      .engine_target = std::string{split->rest},
                      .has_version_prefix = split->version.has_value(),
                      .began = began};
  auto handled = co_await route_request(call, split->version);
  const bool is_refused = failed_with(handled, ErrorKind::forbidden) || failed_with(handled, ErrorKind::unauthorized);
  if (is_refused && is_revocable(actor) && !exchange.has_begun()) co_await record_refusal(call, handled.error());
  co_return handled;
}

}  // namespace

Async<> handle_request(ServerContext& context, Actor actor, bool replaces, io::Exchange& exchange) {
  if (actor.node.empty()) actor.node = context.local_node.id();
  set_server_headers(context, exchange.response_headers());
  const auto handled = co_await dispatch(context, actor, replaces, exchange);
  if (handled || exchange.has_begun()) co_return;
  io::Response response = error_response(handled.error());
  co_await exchange.respond(std::move(response));
}

}  // namespace shoal::api
