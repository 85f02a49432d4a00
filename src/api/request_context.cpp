#include "api/request_context.hpp"

#include "api/handlers/writes.hpp"
#include "io/async/job.hpp"

namespace shoal::api {
namespace {

constexpr Duration engine_version_timeout = 1s;
// `docker ps --size` walks every container's files.
constexpr Duration engine_reply_timeout = 10min;

Failure body_too_large() {
  return fail(ErrorKind::too_large,
              "the request's body is larger than the limit of {} MiB; put large files in a volume",
              max_body_size >> 20);
}

}  // namespace

Async<Result<>> ServerContext::refresh_engine_version() {
  auto fresh = co_await engine.negotiate_version();
  if (!fresh) co_return propagate(fresh);
  engine_version = std::move(*fresh);
  co_return {};
}

Async<> ServerContext::try_refresh_engine_version() {
  co_await io::with_timeout(engine_version_timeout, "greeting the engine", refresh_engine_version());
}

Async<Result<>> RequestContext::read_body() {
  const auto announced = parse_integer<std::size_t>(request.headers.get("Content-Length"));
  if (announced > max_body_size) co_return body_too_large();
  auto body = co_await exchange.read_body(max_body_size);
  if (failed_with(body, ErrorKind::too_large)) co_return body_too_large();
  if (!body) co_return propagate(body);
  request.body = std::move(*body);
  body_source = io::BodySource::request;
  co_return {};
}

Async<Result<Json>> RequestContext::read_json() {
  const auto read = co_await read_body();
  if (!read) co_return propagate(read);
  co_return request.json();
}

HandlerResult RequestContext::submit(Command command) {
  const auto result = co_await context.cluster.submit(command);
  if (!result) co_return propagate(result);
  io::Response response = success_response(command, *result);
  co_await reply(std::move(response));
  co_return {};
}

void RequestContext::set_parameter(std::string_view key, std::string value) {
  request.target.query.insert_or_assign(std::string{key}, std::move(value));
  engine_target = format_target(request.target);
}

Async<Result<io::Request>> RequestContext::engine_request() {
  const auto negotiated = co_await context.refresh_engine_version();
  if (!negotiated) co_return propagate(negotiated);
  const ApiVersion version = nearest_version(request.version, *context.engine_version);
  io::Request sent{exchange.request().method, engine_target, request.headers, request.body};
  if (has_version_prefix) sent.target = fmt::format("/v{}{}", version, engine_target);
  co_return sent;
}

HandlerResult RequestContext::forward() {
  auto sent = co_await engine_request();
  if (!sent) co_return propagate(sent);
  auto upstream = co_await context.engine.connect();
  if (!upstream) co_return propagate(upstream);
  const auto proxied = co_await io::proxy(exchange, std::move(*upstream), std::move(*sent), body_source);
  if (proxied) co_return {};
  co_return fail(ErrorKind::unavailable, "the Docker Engine did not answer: {}; check that it is running",
                 proxied.error().message);
}

Async<Result<io::Response>> RequestContext::ask_engine() {
  auto sent = co_await engine_request();
  if (!sent) co_return propagate(sent);
  sent->headers.erase("Expect");
  auto response = co_await context.engine.send(std::move(*sent), engine_reply_timeout);
  co_return response;
}

HandlerResult RequestContext::forward_edited(std::function<void(Json&)> edit) {
  auto response = co_await ask_engine();
  if (!response) co_return propagate(response);
  if (response->status == 200) {
    auto json = Json::parse(response->body);
    if (!json) co_return fail(ErrorKind::internal, "the Docker Engine answered with {}", json.error().message);
    edit(*json);
    response->body = json->dump();
  }
  co_await reply(std::move(*response));
  co_return {};
}

io::Response error_response(const Error& error) {
  Json body;
  body.set("message", error.message);
  return io::json_response(static_cast<int>(error.kind), body.dump());
}

}  // namespace shoal::api
