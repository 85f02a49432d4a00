#include "io/http/server.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "io/async/job.hpp"

namespace shoal::io {
namespace {

constexpr Duration max_linger = 1s;
// The number of connections bounds the memory of heads up to this size.
constexpr std::size_t max_small_head_size = std::size_t{8} << 10;
// A long response is written in pieces, so that a client which is slow can be told from one that has stopped.
constexpr std::size_t response_piece_size = std::size_t{64} << 10;

template <class T>
Async<Result<T>> fail_after(Duration timeout, std::string_view what) {
  co_await sleep_for(timeout);
  co_return fail(ErrorKind::request_timeout, "the client did not {} within {}; check the connection, and try again",
                 what, format_duration(timeout));
}

// `what` is what the client should do, and must be a literal.
template <class T>
Async<Result<T>> wait_for_client(std::optional<Duration> timeout, std::string_view what, Async<Result<T>> work) {
  if (!timeout) return work;
  return race(std::move(work), fail_after<T>(*timeout, what));
}

bool may_have_body(int status) { return status >= 200 && status != 204 && status != 304; }

Async<> discard_input(Stream& stream) {
  while (true) {
    const auto data = co_await stream.read();
    if (!data || data->empty()) co_return;
  }
}

// Closing with input unread would reset the connection, and the client could lose the response.
Async<> linger(Stream& stream) {
  stream.finish_writing();
  return race(discard_input(stream), sleep_for(max_linger));
}

Response refusal(const Error& error) {
  Json body;
  body.set("message", error.message);
  Response response = json_response(static_cast<int>(error.kind), body.dump());
  set_body_size(response.headers, response.body.size());
  response.headers.set("Connection", "close");
  return response;
}

Async<Result<>> until_request_begins(HttpConnection& connection) {
  const bool has_begun = co_await connection.has_more_input();
  if (!has_begun) co_return fail(ErrorKind::unavailable, "the client has closed the connection");
  co_return {};
}

Result<> reserve_head(std::optional<MemoryReservation>& memory, std::size_t size) {
  if (!memory || size <= max_small_head_size || memory->try_grow_to(size)) return {};
  return fail(ErrorKind::too_large, "too many requests with large headers or URLs are under way; try again shortly");
}

// Returns whether the connection can take another request.
Async<bool> serve_request(HttpConnection& connection, const HttpHandler& handler, const HttpLimits& limits) {
  std::optional<MemoryReservation> memory;
  if (limits.large_heads != nullptr) memory.emplace(*limits.large_heads);
  auto reading = wait_for_client(limits.timeouts.request, "finish the request's headers",
                                 connection.read_request(std::bind_front(reserve_head, std::ref(memory))));
  auto head = co_await reading;
  if (failed_with(head, ErrorKind::unavailable)) co_return false;  // The client has gone.
  if (!head) {
    const Response response = refusal(head.error());
    auto refusing = wait_for_client(limits.timeouts.request, "take the response", connection.begin(response));
    co_await refusing;
    co_return false;
  }
  Exchange exchange{connection, std::move(*head), limits.timeouts};
  co_await handler(exchange);
  co_return exchange.is_reusable();
}

}  // namespace

Async<> Exchange::send_continue() {
  if (std::exchange(has_sent_continue_, true) || !equal_ignoring_case(request_.headers.get("Expect"), "100-continue"))
    co_return;
  const Response go_on{.status = 100};
  co_await connection_.begin(go_on);
}

Async<Result<std::string>> Exchange::read_part_within(std::optional<Duration> timeout) {
  co_await send_continue();
  if (connection_.incoming().is_complete()) timeout.reset();  // Nothing more has to arrive.
  auto reading = wait_for_client(timeout, "send more of the request's body", connection_.read_part());
  auto part = co_await reading;
  co_return part;
}

Async<Result<std::string>> Exchange::read_part() {
  return read_part_within(request_.headers.has("Content-Length") ? timeouts_.request : timeouts_.streamed_body);
}

Async<Result<std::string>> Exchange::read_body(std::size_t limit) {
  return read_parts(std::bind_front(&Exchange::read_part_within, this, timeouts_.request), limit);
}

void Exchange::finish_head(Headers& headers) {
  has_begun_ = true;
  for (const auto& [name, value] : response_headers_.entries()) headers.set(name, value);
  HttpParser& incoming = connection_.incoming();
  closes_ = !incoming.keeps_alive() || !incoming.is_complete() || incoming.message().is_http_1_0;
  headers.erase("Connection");
  if (closes_) headers.set("Connection", "close");
}

Async<> Exchange::respond(Response response) {
  finish_head(response.headers);
  if (may_have_body(response.status)) set_body_size(response.headers, response.body.size());
  if (request_.method == "HEAD" || !may_have_body(response.status)) response.body.clear();
  std::string long_body = response.body.size() > response_piece_size ? std::exchange(response.body, {}) : "";
  auto beginning = wait_for_client(timeouts_.idle, "take the response", connection_.begin(response));
  auto sent = co_await beginning;
  if (!sent) co_return;
  auto writing = write_part_in_time(std::move(long_body));
  sent = co_await writing;
  ended_ = sent.has_value();
}

Async<Result<>> Exchange::write_part_in_time(std::string part) {
  for (std::size_t at = 0; at < part.size(); at += response_piece_size) {
    auto writing =
        wait_for_client(timeouts_.idle, "take the response", write_part(part.substr(at, response_piece_size)));
    auto written = co_await writing;
    if (!written) co_return written;
  }
  co_return {};
}

Async<Result<>> Exchange::begin(Response head) {
  finish_head(head.headers);
  head.headers.erase("Transfer-Encoding");
  const bool has_body = may_have_body(head.status) && request_.method != "HEAD";
  const bool knows_chunks = !connection_.incoming().message().is_http_1_0;
  if (has_body && knows_chunks && !head.headers.has("Content-Length")) set_chunked(head.headers);
  return connection_.begin(head);
}

Async<> Exchange::end() {
  const auto sent = co_await connection_.end();
  ended_ = sent.has_value();
}

Async<> Exchange::until_client_leaves() {
  const bool sent_more = co_await connection_.has_more_input();
  // The client has pipelined another request, which must wait for this response. If the client leaves, a write will
  // fail.
  if (sent_more) co_await sleep_until(Instant::max());
}

Async<Result<HttpConnection*>> Exchange::hijack(Response head) {
  has_begun_ = true;
  for (const auto& [name, value] : response_headers_.entries()) head.headers.set(name, value);
  const auto sent = co_await connection_.begin(head);
  if (!sent) co_return propagate(sent);
  co_return &connection_;
}

Async<> serve_http(StreamPtr stream, HttpHandler handler, HttpLimits limits) {
  HttpConnection connection{std::move(stream)};
  for (auto timeout = limits.timeouts.request;; timeout = limits.timeouts.idle) {
    auto waiting = wait_for_client(timeout, "send a request", until_request_begins(connection));
    const auto has_begun = co_await waiting;
    // Nothing is sent on an idle connection, because a client could take it for the response to its next request.
    if (!has_begun) break;
    const bool is_reusable = co_await serve_request(connection, handler, limits);
    if (!is_reusable) break;
  }
  co_await linger(connection.stream());
}

}  // namespace shoal::io
