// The server's side of HTTP: one handler call for each request.
#pragma once

#include <functional>

#include "io/http/connection.hpp"

namespace shoal::io {

// One request and its response. The handler must respond, whole or in parts; otherwise the connection is closed.
class Exchange {
 public:
  Exchange(HttpConnection& connection, Request head) : connection_(connection), request_(std::move(head)) {}

  // The head. The body is read with the next two calls.
  const Request& request() const { return request_; }
  Async<Result<std::string>> read_part();
  Async<Result<std::string>> read_body(std::size_t limit);

  // Set on whatever response is sent, a proxied one too.
  Headers& response_headers() { return response_headers_; }

  // Sends a whole response. It reports no error, since the handler can do nothing about a client that has gone.
  Async<> respond(Response response);

  // A response in parts. The head goes out at once. Without `end`, the client sees the response cut short.
  Async<Result<>> begin(Response head);
  Async<Result<>> write_part(std::string part) { return connection_.write_part(std::move(part)); }
  Async<> end();

  // Finishes when the client disconnects. Race it against a long response, once the request's body has been read.
  Async<> until_client_leaves();

  // Sends the head as it is, and gives up the connection for whatever follows HTTP on it.
  Async<Result<HttpConnection*>> hijack(Response head);

  // Whether the connection can take another request.
  bool is_reusable() const { return ended_ && !closes_; }

 private:
  Async<> send_continue();
  void finish_head(Headers& headers);

  HttpConnection& connection_;
  Request request_;
  Headers response_headers_;
  bool has_sent_continue_ = false;
  bool ended_ = false;
  bool closes_ = false;
};

using HttpHandler = std::function<Async<>(Exchange&)>;

// Serves one connection to its end. Malformed HTTP is answered with 400 and a JSON `message`.
Async<> serve_http(StreamPtr stream, HttpHandler handler);

}  // namespace shoal::io
