// The server's side of HTTP: one handler call for each request.
#pragma once

#include <functional>

#include "io/http/connection.hpp"
#include "io/http/memory_budget.hpp"

namespace shoal::io {

// How long a client may keep the server waiting. An absent timeout is no limit. None applies to a hijacked connection,
// or to the time that the handler takes.
struct HttpTimeouts {
  // For a connection's first request to begin, for a request's whole head, and for each next part of its body.
  std::optional<Duration> request;
  // For a later request to begin, and for the client to take more of a response that is ready.
  std::optional<Duration> idle;
  // For each next part of a chunked body that is read in parts. Its sender may be waiting for another program's output.
  std::optional<Duration> streamed_body;
};

struct HttpLimits {
  HttpTimeouts timeouts;
  MemoryBudget* large_heads = nullptr;  // Must outlive the connection.
};

// One request and its response. The handler must respond, whole or in parts; otherwise the connection is closed.
class Exchange {
 public:
  Exchange(HttpConnection& connection, Request head, HttpTimeouts timeouts)
      : connection_(connection), request_(std::move(head)), timeouts_(timeouts) {}

  // The head. The body is read with the next two calls, which fail as `request_timeout` if it stops arriving.
  const Request& request() const { return request_; }
  Async<Result<std::string>> read_part();
  Async<Result<std::string>> read_body(std::size_t limit);

  // Set on whatever response is sent, a proxied one too.
  Headers& response_headers() { return response_headers_; }

  // Sends a whole response. It reports no error, since the handler can do nothing about a client that has gone.
  Async<> respond(Response response);

  // A response in parts. The head goes out at once. Without `end`, the client sees the response cut short.
  Async<Result<>> begin(Response head);
  // Waits for as long as the client likes, as a log that is piped into a pager needs.
  Async<Result<>> write_part(std::string part) { return connection_.write_part(std::move(part)); }
  // Fails if the client takes nothing for the idle timeout. The response must then be given up.
  Async<Result<>> write_part_in_time(std::string part);
  Async<> end();

  // Finishes when the client disconnects. Race it against a long response, once the request's body has been read.
  Async<> until_client_leaves();

  // Sends the head as it is, and gives up the connection for whatever follows HTTP on it.
  Async<Result<HttpConnection*>> hijack(Response head);

  // Whether any of the response has been sent, so that no other can take its place.
  bool has_begun() const { return has_begun_; }
  // Whether the connection can take another request.
  bool is_reusable() const { return ended_ && !closes_; }

 private:
  Async<> send_continue();
  Async<Result<std::string>> read_part_within(std::optional<Duration> timeout);
  void finish_head(Headers& headers);

  HttpConnection& connection_;
  Request request_;
  HttpTimeouts timeouts_;
  Headers response_headers_;
  bool has_sent_continue_ = false;
  bool has_begun_ = false;
  bool ended_ = false;
  bool closes_ = false;
};

using HttpHandler = std::function<Async<>(Exchange&)>;

// Serves one connection to its end. Malformed HTTP is answered with 400 and a JSON `message`.
Async<> serve_http(StreamPtr stream, HttpHandler handler, HttpLimits limits = {});

}  // namespace shoal::io
