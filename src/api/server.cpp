#include "api/server.hpp"

#include "api/browser_guard.hpp"
#include "api/dispatch.hpp"
#include "api/render/metrics.hpp"
#include "base/utf8.hpp"
#include "io/async/job.hpp"
#include "model/access/authentication.hpp"

namespace shoal::api {
namespace {

// The metrics port has no authentication, so a client must not be able to hold a connection for long.
constexpr Duration metrics_connection_timeout = 30s;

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

Async<> handle_unless_from_web_page(ServerContext& context, Actor actor, io::Exchange& exchange) {
  const auto allowed = check_not_from_web_page(exchange.request());
  return allowed ? handle_request(context, std::move(actor), false, exchange)
                 : exchange.respond(error_response(allowed.error()));
}

Async<> reject_with(const Error& error, io::Exchange& exchange) { return exchange.respond(error_response(error)); }

// Each request has a connection of its own, so that a client which keeps its connection follows a change of leader.
Async<> pass_to_manager(ServerContext& context, io::Exchange& exchange) {
  auto manager = co_await context.local_node.read_cluster();
  Result<> passed = manager ? Result<>{} : propagate(manager);
  if (passed) passed = co_await io::proxy(exchange, std::move(*manager), exchange.request(), io::BodySource::client);
  if (passed) co_return;
  const auto failure = fail(ErrorKind::unavailable, "this node cannot reach a manager: {}", passed.error().message);
  co_await reject_with(failure.error(), exchange);
}

Async<> handle_reader(ServerContext& context, Actor actor, io::Exchange& exchange) {
  if (context.local_node.status().is_manager) return handle_request(context, std::move(actor), false, exchange);
  return pass_to_manager(context, exchange);
}

Async<> show_metrics(const ServerContext& context, io::Exchange& exchange) {
  io::Response response{.status = 404, .body = "Shoal serves only GET /metrics here.\n"};
  if (exchange.request().method == "GET" && cut(exchange.request().target, '?').before == "/metrics") {
    const Ptr<Topology> topology = context.local_node.topology();
    const Snapshot* snapshot = context.snapshot();
    const Timestamp now =
        snapshot != nullptr && snapshot->clock() ? snapshot->clock()->time_at(io::now()) : io::wall_time();
    response = {
        .body = to_valid_utf8(render_metrics({context.shoal_version, context.local_node.status(), topology.get(),
                                              snapshot, now, context.activity, context.local_node.conntrack_usage()}))};
  }
  response.headers.set("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  return exchange.respond(std::move(response));
}

}  // namespace

struct Server::State {
  ServerContext context;
  std::size_t connections = 0;
  std::map<std::string, std::size_t> connections_by_client;  // Of the clients whose rights can end.
  io::JobGroup cluster_connections;                          // Those that came over the cluster's own port.
};

Server::Server(Backend backend, engine::Client& engine, engine::SocketRedirect redirect, std::string version)
    : state_(new State{{backend.membership, backend.cluster, backend.local_node, backend.swarm_import, engine,
                        std::move(redirect), std::move(version)}}) {
  ServerContext& context = state_->context;
  backend.cluster.set_hooks({.on_change =
                                 [&context](const Diff& diff) {
                                   context.events.record(diff, io::wall_time());
                                   if (const Snapshot* snapshot = context.snapshot())
                                     context.activity.count(diff, *snapshot);
                                   context.cluster_changed.notify_all();
                                 },
                             .on_commit = [&context](Duration took) { context.activity.commits.observe(took); },
                             .serve =
                                 [this](Actor actor, io::StreamPtr connection) {
                                   state_->cluster_connections.spawn(
                                       serve_remote(std::move(actor), std::move(connection)));
                                 }});
}

Server::~Server() { state_->context.cluster.set_hooks({}); }

Async<> Server::serve_local(bool replaces, io::StreamPtr connection) {
  Actor actor{.via = Via::socket, .name = connection->remote_user()};
  const auto handler = [this, replaces](Actor by, io::Exchange& exchange) {
    return handle_request(state_->context, std::move(by), replaces, exchange);
  };
  return serve_with(std::move(actor), handler, std::move(connection));
}

Async<> Server::serve_read_only(io::StreamPtr connection) {
  return serve_with({.via = Via::read_socket}, std::bind_front(handle_reader, std::ref(state_->context)),
                    std::move(connection));
}

Async<> Server::serve_remote(Actor actor, io::StreamPtr connection) {
  connection->keep_alive();
  const auto handler = [this](Actor by, io::Exchange& exchange) {
    return handle_request(state_->context, std::move(by), false, exchange);
  };
  return serve_with(std::move(actor), handler, std::move(connection));
}

Async<> Server::serve_plain_tcp(io::StreamPtr connection) {
  return serve_with({.via = Via::tcp}, std::bind_front(handle_unless_from_web_page, std::ref(state_->context)),
                    std::move(connection));
}

Async<> Server::serve_with(Actor actor, ActorHandler handler, io::StreamPtr connection) {
  actor.address = connection->remote_address().host;
  std::erase_if(state_->connections_by_client, [](const auto& entry) { return entry.second == 0; });
  std::size_t unlimited = 0;
  std::size_t& own =
      is_revocable(actor) ? state_->connections_by_client[actor.name + to_string(actor.node)] : unlimited;
  const ConnectionCounter of_client{own};
  const ConnectionCounter of_all{state_->connections};
  io::HttpHandler serve = std::bind_front(std::move(handler), std::move(actor));
  if (state_->connections > max_connections || own > max_connections_per_client) {
    const auto busy =
        fail(ErrorKind::unavailable, "Shoal serves at most {} connections at once{}; close some and try again",
             own > max_connections_per_client ? max_connections_per_client : max_connections,
             own > max_connections_per_client ? " to this client" : "");
    serve = std::bind_front(reject_with, busy.error());
  }
  const io::HttpLimits limits{client_timeouts, &state_->context.memory.large_heads};
  co_await io::serve_http(std::move(connection), serve, limits);
}

Async<> Server::serve_metrics(io::StreamPtr connection) {
  return io::race(io::serve_http(std::move(connection), std::bind_front(show_metrics, std::cref(state_->context))),
                  io::sleep_for(metrics_connection_timeout));
}

}  // namespace shoal::api
