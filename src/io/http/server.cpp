#include "io/http/server.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "io/async/job.hpp"

namespace shoal::io {
namespace {

constexpr Duration max_linger = 1s;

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

}  // namespace

Async<> Exchange::send_continue() {
  if (std::exchange(has_sent_continue_, true) || !equal_ignoring_case(request_.headers.get("Expect"), "100-continue"))
    co_return;
  const Response go_on{.status = 100};
  co_await connection_.begin(go_on);
}

Async<Result<std::string>> Exchange::read_part() {
  co_await send_continue();
  auto part = co_await connection_.read_part();
  co_return part;
}

Async<Result<std::string>> Exchange::read_body(std::size_t limit) {
  co_await send_continue();
  auto body = co_await connection_.read_body(limit);
  co_return body;
}

void Exchange::finish_head(Headers& headers) {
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
  const auto sent = co_await connection_.begin(response);
  ended_ = sent.has_value();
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
  for (const auto& [name, value] : response_headers_.entries()) head.headers.set(name, value);
  const auto sent = co_await connection_.begin(head);
  if (!sent) co_return propagate(sent);
  co_return &connection_;
}

Async<> serve_http(StreamPtr stream, HttpHandler handler) {
  HttpConnection connection{std::move(stream)};
  while (true) {
    auto head = co_await connection.read_request();
    if (failed_with(head, ErrorKind::invalid)) {
      const Response response = refusal(head.error());
      co_await connection.begin(response);
    }
    if (!head) break;
    Exchange exchange{connection, std::move(*head)};
    co_await handler(exchange);
    if (!exchange.is_reusable()) break;
  }
  co_await linger(connection.stream());
}

}  // namespace shoal::io
