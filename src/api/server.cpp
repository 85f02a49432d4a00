#include "api/server.hpp"

#include "api/browser_guard.hpp"
#include "api/handlers/swarm_import.hpp"
#include "api/handlers/system.hpp"
#include "api/render/metrics.hpp"
#include "api/routes.hpp"
#include "base/utf8.hpp"
#include "io/async/job.hpp"

namespace shoal::api {
namespace {

// The metrics port has no authentication, so a client must not be able to hold a connection for long.
constexpr Duration metrics_connection_timeout = 30s;
constexpr std::string_view replace_prefix = "/replace/";

// Counts a connection for as long as it lives.
class ConnectionCounter {
 public:
  explicit ConnectionCounter(std::size_t& count) : count_(++count) {}
  ConnectionCounter(const ConnectionCounter&) = delete;
  ConnectionCounter& operator=(const ConnectionCounter&) = delete;
  ~ConnectionCounter() { --count_; }

 private:
  std::size_t& count_;
};

HandlerResult dispatch(ServerContext& context, io::Exchange& exchange, bool replaces) {
  const io::Request& head = exchange.request();
  std::string_view whole_target = head.target;
  if (whole_target.starts_with(replace_prefix)) {
    whole_target.remove_prefix(replace_prefix.size() - 1);
    replaces = true;
  }
  const auto split = split_version(whole_target, advertised_version(context.engine_version));
  if (!split) co_return propagate(split);
  auto target = io::Target::parse(split->rest);
  if (!target) co_return propagate(target);

  // Ask the engine only for a version above the advertised one, so that other swarm calls never depend on it. If the
  // engine has never answered, the version is accepted, since the engine may turn out to serve it.
  if (split->version > advertised_version(context.engine_version)) co_await context.try_refresh_engine_version();
  const ApiVersion advertised = advertised_version(context.engine_version);
  const ApiVersion version = split->version.value_or(advertised);
  if (context.engine_version && version > advertised) co_return too_new(to_string(version), advertised);

  const auto routed = route_beside_swarm(context.swarm_import, head.method, target->path);
  if (!routed) co_return propagate(routed);
  const std::optional<RouteMatch>& match = *routed;
  if (match && match->quorum != Quorum::unused) {
    const auto caught_up = co_await context.cluster.catch_up();
    if (!caught_up && match->quorum == Quorum::needed) co_return caught_up;
  }
  RequestContext call{
      .context = context,
      .exchange = exchange,
      .request = {version, *target, std::string{match ? match->reference : ""}, head.headers, {}, replaces},
      .engine_target = std::string{split->rest},
      .has_version_prefix = split->version.has_value()};
  HandlerResult handler = match ? match->handler(call) : call.forward();
  auto handled = co_await handler;
  co_return handled;
}

Async<> handle(ServerContext& context, bool replaces, io::Exchange& exchange) {
  set_server_headers(context, exchange.response_headers());
  const auto handled = co_await dispatch(context, exchange, replaces);
  if (handled) co_return;
  io::Response response = error_response(handled.error());
  co_await exchange.respond(std::move(response));
}

Async<> handle_unless_from_web_page(ServerContext& context, io::Exchange& exchange) {
  const auto allowed = check_not_from_web_page(exchange.request());
  return allowed ? handle(context, false, exchange) : exchange.respond(error_response(allowed.error()));
}

Async<> reject_as_busy(io::Exchange& exchange) {
  const auto busy = fail(ErrorKind::unavailable,
                         "Shoal serves at most {} connections at once; close some and try again", max_connections);
  return exchange.respond(error_response(busy.error()));
}

Async<> show_metrics(const ServerContext& context, io::Exchange& exchange) {
  io::Response response{.status = 404, .body = "Shoal serves only GET /metrics here.\n"};
  if (exchange.request().method == "GET" && cut(exchange.request().target, '?').before == "/metrics") {
    const Ptr<Topology> topology = context.local_node.topology();
    const Snapshot* snapshot = context.snapshot();
    const Timestamp now =
        snapshot != nullptr && snapshot->clock() ? snapshot->clock()->time_at(io::now()) : io::wall_time();
    response = {.body = to_valid_utf8(render_metrics(
                    {context.shoal_version, context.local_node.status(), topology.get(), snapshot, now}))};
  }
  response.headers.set("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  return exchange.respond(std::move(response));
}

}  // namespace

struct Server::State {
  ServerContext context;
  std::size_t connections = 0;
};

Server::Server(Backend backend, engine::Client& engine, engine::SocketRedirect redirect, std::string version)
    : state_(new State{{backend.membership, backend.cluster, backend.local_node, backend.swarm_import, engine,
                        std::move(redirect), std::move(version)}}) {
  backend.cluster.on_change([&context = state_->context](const Diff& diff) {
    context.events.record(diff, io::wall_time());
    context.cluster_changed.notify_all();
  });
}

Server::~Server() {
  state_->context.cluster.on_change([](const Diff& /*diff*/) {});
}

Async<> Server::serve(bool replaces, io::StreamPtr connection) {
  return serve_with(std::bind_front(handle, std::ref(state_->context), replaces), std::move(connection));
}

Async<> Server::serve_plain_tcp(io::StreamPtr connection) {
  return serve_with(std::bind_front(handle_unless_from_web_page, std::ref(state_->context)), std::move(connection));
}

Async<> Server::serve_with(io::HttpHandler handler, io::StreamPtr connection) {
  const ConnectionCounter counter{state_->connections};
  if (state_->connections > max_connections) handler = reject_as_busy;
  const io::HttpLimits limits{client_timeouts, &state_->context.memory.large_heads};
  co_await io::serve_http(std::move(connection), handler, limits);
}

Async<> Server::serve_metrics(io::StreamPtr connection) {
  return io::race(io::serve_http(std::move(connection), std::bind_front(show_metrics, std::cref(state_->context))),
                  io::sleep_for(metrics_connection_timeout));
}

}  // namespace shoal::api
