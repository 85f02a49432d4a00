#include "api/server.hpp"

#include "api/browser_guard.hpp"
#include "api/handlers/system.hpp"
#include "api/render/metrics.hpp"
#include "api/routes.hpp"
#include "io/async/job.hpp"

namespace shoal::api {
namespace {

constexpr std::size_t most_connections = 4096;
// Anyone may connect for metrics, so nobody keeps a connection for long.
constexpr Duration longest_metrics_connection = 30s;
constexpr std::string_view replace_prefix = "/replace/";

// Counts a connection for as long as it lives.
class Tally {
 public:
  explicit Tally(std::size_t& count) : count_(++count) {}
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;
  ~Tally() { --count_; }

 private:
  std::size_t& count_;
};

HandlerResult dispatch(Context& context, io::Exchange& exchange, bool replaces) {
  const io::Request& head = exchange.request();
  std::string_view whole_target = head.target;
  if (whole_target.starts_with(replace_prefix)) {
    whole_target.remove_prefix(replace_prefix.size() - 1);
    replaces = true;
  }
  const auto split = split_version(whole_target, advertised_version(context.greeting));
  if (!split) co_return propagate(split);
  auto target = io::Target::parse(split->rest);
  if (!target) co_return propagate(target);

  // Only such a version makes a swarm call depend on the engine. An engine that is down may turn out to serve it.
  if (split->version > advertised_version(context.greeting)) co_await context.try_to_greet();
  const ApiVersion advertised = advertised_version(context.greeting);
  const ApiVersion version = split->version.value_or(advertised);
  if (context.greeting && version > advertised) co_return too_new(to_string(version), advertised);

  const auto match = find_route(head.method, target->path);
  if (match && match->quorum != Quorum::unused) {
    const auto caught_up = co_await context.backend.catch_up();
    if (!caught_up && match->quorum == Quorum::needed) co_return caught_up;
  }
  RequestContext call{
      .context = context,
      .exchange = exchange,
      .request = {version, *target, std::string{match ? match->reference : ""}, head.headers, {}, replaces},
      .engine_target = std::string{split->rest},
      .names_version = split->version.has_value()};
  HandlerResult handling = match ? match->handler(call) : call.forward();
  auto handled = co_await handling;
  co_return handled;
}

Async<> handle(Context& context, bool replaces, io::Exchange& exchange) {
  describe_server(context, exchange.response_headers());
  const auto handled = co_await dispatch(context, exchange, replaces);
  if (handled) co_return;
  io::Response response = error_response(handled.error());
  co_await exchange.respond(std::move(response));
}

Async<> handle_unless_from_web_page(Context& context, io::Exchange& exchange) {
  const auto allowed = check_not_from_web_page(exchange.request());
  return allowed ? handle(context, false, exchange) : exchange.respond(error_response(allowed.error()));
}

Async<> redirect_to_leader(io::Exchange& exchange) {
  const auto busy = fail(ErrorKind::unavailable,
                         "Shoal serves at most {} connections at once; close some and try again", most_connections);
  return exchange.respond(error_response(busy.error()));
}

Async<> show_metrics(const Context& context, io::Exchange& exchange) {
  io::Response response{.status = 404, .body = "Shoal serves only GET /metrics here.\n"};
  if (exchange.request().method == "GET" && cut(exchange.request().target, '?').before == "/metrics") {
    const Ptr<Topology> topology = context.backend.topology();
    response = {.body = render_metrics({context.shoal_version, context.backend.status(), topology.get(),
                                        context.snapshot(), io::wall_time()})};
  }
  response.headers.set("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  return exchange.respond(std::move(response));
}

}  // namespace

struct Server::Parts {
  Context context;
  std::size_t connections = 0;
};

Server::Server(Backend& backend, engine::Client& engine, engine::SocketRedirect redirect, std::string version)
    : parts_(new Parts{{backend, engine, std::move(redirect), std::move(version)}}) {
  backend.on_change([&context = parts_->context](const Diff& diff) {
    context.events.record(diff, io::wall_time());
    context.cluster_changed.notify_all();
  });
}

Server::~Server() {
  parts_->context.backend.on_change([](const Diff& /*diff*/) {});
}

Async<> Server::serve(bool replaces, io::StreamPtr connection) {
  return serve_with(std::bind_front(handle, std::ref(parts_->context), replaces), std::move(connection));
}

Async<> Server::serve_plain_tcp(io::StreamPtr connection) {
  return serve_with(std::bind_front(handle_unless_from_web_page, std::ref(parts_->context)), std::move(connection));
}

Async<> Server::serve_with(io::HttpHandler handler, io::StreamPtr connection) {
  const Tally tally{parts_->connections};
  if (parts_->connections > most_connections) handler = redirect_to_leader;
  co_await io::serve_http(std::move(connection), handler);
}

Async<> Server::serve_metrics(io::StreamPtr connection) {
  return io::race(io::serve_http(std::move(connection), std::bind_front(show_metrics, std::cref(parts_->context))),
                  io::sleep_for(longest_metrics_connection));
}

}  // namespace shoal::api
