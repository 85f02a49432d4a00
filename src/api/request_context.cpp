#include "api/request_context.hpp"

#include "api/handlers/writes.hpp"
#include "api/node_client.hpp"
#include "base/excerpt.hpp"
#include "base/utf8.hpp"
#include "io/async/job.hpp"

namespace shoal::api {
namespace {

constexpr Duration engine_version_timeout = 1s;
// `docker ps --size` walks every container's files.
constexpr Duration engine_reply_timeout = 10min;
// An error may quote any part of a request.
constexpr std::size_t max_error_size = std::size_t{4} << 10;

Failure body_too_large(std::size_t limit) {
  return fail(ErrorKind::too_large,
              "the request's body is larger than the limit of {} MiB; put large files in a volume", limit >> 20);
}

// A command is copied a few times on its way to the leader.
std::size_t decoded_size_of(std::string_view body) {
  constexpr std::size_t copies = 4;
  constexpr std::size_t size_per_value = 512;
  // A body with more values is not made into structs.
  return copies * body.size() + size_per_value * std::min(count_json_values(body), max_json_values);
}

Failure no_memory_for(std::string_view what, const io::MemoryBudget& budget) {
  return fail(ErrorKind::unavailable,
              "Shoal holds at most {} MiB of {} at once, and other clients are using that; try again shortly",
              budget.capacity() >> 20, what);
}

Failure no_memory_for_reply(const ClientMemory& memory) { return no_memory_for("large replies", memory.large_replies); }

// Once the head has gone out, a failure can only cut the response short.
Async<> stream_list(io::Exchange& exchange, JsonList list, std::string part, io::MemoryReservation& memory) {
  auto beginning = exchange.begin(io::json_response(200, ""));
  auto sent = co_await beginning;
  while (sent) {
    auto writing = exchange.write_part_in_time(std::move(part));
    sent = co_await writing;
    if (!sent || list.is_finished()) break;
    part = list.next_part();
    if (!memory.try_grow_to(list.memory())) co_return;
  }
  if (sent) co_await exchange.end();
}

Async<> send_list(io::Exchange& exchange, JsonList list, std::string first_part, io::MemoryReservation& memory) {
  if (list.is_finished()) return exchange.respond(io::json_response(200, std::move(first_part)));
  return stream_list(exchange, std::move(list), std::move(first_part), memory);
}

// The engine takes the request as coming from root, so a client that is no admin has a say only in headers that we
// know.
io::Headers headers_for_engine(const Request& request) {
  if (is_admin(request.rights)) return request.headers;
  io::Headers kept;
  for (const char* name : {"Accept", "Connection", "Content-Length", "Content-Type", "Transfer-Encoding", "Upgrade",
                           "User-Agent", "X-Registry-Auth"}) {
    if (request.headers.has(name)) kept.set(name, request.headers.get(name));
  }
  return kept;
}

HandlerResult forward_to_node(RequestContext& call, io::Request request) {
  auto upstream = co_await connect_node(call.context, *call.node);
  if (!upstream) co_return propagate(upstream);
  auto proxying = io::race(io::proxy(call.exchange, std::move(*upstream), std::move(request), call.body_source),
                           until_node_is_lost(call.context, *call.node));
  const auto proxied = co_await proxying;
  if (!proxied) co_return on_node(call.context, *call.node, proxied.error());
  co_return {};
}

Async<Result<>> until_audit_entries_are_stored(LocalNode& node) {
  co_await node.until_recorded();
  co_return {};
}

}  // namespace

AuditEntry describe_request(AuditKind kind, const Actor& actor, std::string_view method, const io::Target& target) {
  constexpr std::size_t max_size = 250;
  std::vector<std::string> parameters;
  for (const char* key : {"name", "path", "signal", "fromImage", "tag"}) {
    if (!target.parameter(key).empty()) parameters.push_back(fmt::format("{}={}", key, target.parameter(key)));
  }
  return {.kind = kind,
          .time = io::wall_time(),
          .actor = actor,
          .action = to_valid_utf8(without_middle(fmt::format("{} {}", method, target.path), max_size)),
          .detail = to_valid_utf8(without_middle(join(parameters, ", "), max_size))};
}

Async<Result<>> flush_audit_entries(ServerContext& context) {
  constexpr Duration timeout = 10s;
  return io::with_timeout(timeout, "recording the request in the audit trail",
                          until_audit_entries_are_stored(context.local_node));
}

Async<Result<>> ServerContext::refresh_engine_version() {
  auto fresh = co_await engine.negotiate_version();
  if (!fresh) co_return propagate(fresh);
  engine_version = std::move(*fresh);
  co_return {};
}

Async<> ServerContext::try_refresh_engine_version() {
  co_await io::with_timeout(engine_version_timeout, "greeting the engine", refresh_engine_version());
}

Async<Result<std::string>> RequestContext::read_bytes(std::size_t limit) {
  // A chunked body may turn out to have any size.
  const std::size_t size = parse_integer<std::size_t>(request.headers.get("Content-Length"))
                               .value_or(request.headers.has("Transfer-Encoding") ? limit : 0);
  if (size > limit) co_return body_too_large(limit);
  if (size > max_small_message_size) {
    body_memory.emplace(context.memory.large_bodies);
    const bool is_reserved = co_await body_memory->grow_to(size);
    if (!is_reserved) co_return no_memory_for("large request bodies", context.memory.large_bodies);
  }
  auto body = co_await exchange.read_body(limit);
  if (failed_with(body, ErrorKind::too_large)) co_return body_too_large(limit);
  if (body && body->size() < size) {
    // A chunked body now keeps only the memory that it needs, or a few small ones that wait for the engine would hold
    // it all. The smaller reservation always fits where the larger one was.
    body_memory.emplace(context.memory.large_bodies);
    if (body->size() > max_small_message_size) std::ignore = body_memory->try_grow_to(body->size());
  }
  co_return body;
}

Async<Result<>> RequestContext::read_body(std::size_t limit) {
  auto body = co_await read_bytes(limit);
  if (!body) co_return propagate(body);
  request.body = to_valid_utf8(std::move(*body));
  if (request.body.size() > limit) co_return body_too_large(limit);
  body_source = io::BodySource::request;
  decoded_memory.emplace(context.memory.decoded_bodies);
  const bool is_reserved = co_await decoded_memory->grow_to(decoded_size_of(request.body));
  if (!is_reserved) co_return no_memory_for("decoded request bodies", context.memory.decoded_bodies);
  co_return {};
}

Async<Result<Json>> RequestContext::read_json() {
  const auto read = co_await read_body();
  if (!read) co_return propagate(read);
  co_return request.json();
}

Async<> RequestContext::reply(io::Response response) {
  io::MemoryReservation memory{context.memory.large_replies};
  if (response.body.size() > max_small_message_size && !memory.try_grow_to(response.body.capacity())) {
    response = error_response(no_memory_for_reply(context.memory).error());
  }
  auto responding = exchange.respond(std::move(response));
  co_await responding;
}

HandlerResult RequestContext::reply_with_list(std::function<ListReply()> make_list) {
  io::MemoryReservation memory{context.memory.large_replies};
  while (true) {
    auto list = make_list();
    if (!list) co_return propagate(list);
    std::string first_part = list->next_part();
    const std::size_t needed = list->is_finished() ? first_part.capacity() : list->memory();
    if (first_part.size() <= max_small_message_size || memory.try_grow_to(needed)) {
      auto sending = send_list(exchange, std::move(*list), std::move(first_part), memory);
      co_await sending;
      co_return {};
    }
    // Nothing accounts for the list's memory yet, so it is dropped for the wait.
    list = no_memory_for_reply(context.memory);
    std::string{}.swap(first_part);
    const bool is_reserved = co_await memory.grow_to(needed);
    if (!is_reserved) co_return propagate(list);
  }
}

HandlerResult RequestContext::submit(Command command) {
  const Submission submission{command, actor};
  const auto result = co_await context.cluster.submit(submission);
  if (!result) co_return propagate(result);
  io::Response response = success_response(command, *result);
  co_await reply(std::move(response));
  co_return {};
}

Async<Result<>> RequestContext::record(std::string target, std::string detail) {
  if (actor.via == Via::manager) co_return {};
  AuditEntry entry = describe_request(AuditKind::call, actor, exchange.request().method, request.target);
  entry.target = std::move(target);
  if (!detail.empty()) entry.detail = std::move(detail);
  context.local_node.record(std::move(entry));
  if (is_admin(request.rights)) co_return {};
  auto stored = co_await flush_audit_entries(context);
  co_return stored;
}

HandlerResult RequestContext::record_and_forward() {
  auto done = co_await record();
  if (done) done = co_await forward();
  co_return done;
}

void RequestContext::set_parameter(std::string_view key, std::string value) {
  request.target.query.insert_or_assign(std::string{key}, std::move(value));
  engine_target = format_target(request.target);
}

Async<Result<io::Request>> RequestContext::engine_request() {
  ApiVersion version = request.version;
  if (!node) {
    const auto negotiated = co_await context.refresh_engine_version();
    if (!negotiated) co_return propagate(negotiated);
    version = nearest_version(request.version, *context.engine_version);
  }
  io::Request sent{exchange.request().method, engine_target, headers_for_engine(request), request.body};
  if (has_version_prefix) sent.target = fmt::format("/v{}{}", version, engine_target);
  co_return sent;
}

HandlerResult RequestContext::forward() {
  auto sent = co_await engine_request();
  if (!sent) co_return propagate(sent);
  if (node) {
    auto forwarded = co_await forward_to_node(*this, std::move(*sent));
    co_return forwarded;
  }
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
  auto sending = node ? send_to_node(context, *node, std::move(*sent))
                      : context.engine.send(std::move(*sent), engine_reply_timeout);
  auto response = co_await sending;
  co_return response;
}

HandlerResult RequestContext::forward_edited(std::function<void(Json&)> edit) {
  auto response = co_await ask_engine();
  if (!response) co_return propagate(response);
  if (response->status == 200 || response->status == 201) {
    auto json = Json::parse(response->body);
    if (!json) co_return fail(ErrorKind::internal, "the Docker Engine answered with {}", json.error().message);
    edit(*json);
    response->body = to_valid_utf8(json->dump());
  }
  co_await reply(std::move(*response));
  co_return {};
}

io::Response error_response(const Error& error) {
  Json body;
  body.set("message", without_middle(error.message, max_error_size));
  return io::json_response(static_cast<int>(error.kind), body.dump());
}

}  // namespace shoal::api
