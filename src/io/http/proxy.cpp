#include "io/http/proxy.hpp"

#include "io/async/job.hpp"
#include "io/net/copy.hpp"

namespace shoal::io {
namespace {

// Runs beside the response, because a build reports progress while its context is still arriving.
Async<> upload(Exchange& exchange, HttpConnection& server, BodySource body, Promise<> uploaded) {
  Result<> sent;
  if (body == BodySource::client) sent = co_await copy_until_end(exchange, server);
  if (sent) sent = co_await server.end();
  uploaded.set({});
  if (sent) co_await exchange.until_client_leaves();
  // The server learns that the client has gone just as it would directly, and ends a `logs -f` or cancels a pull.
  server.stream().finish_writing();
}

Async<> copy_raw(HttpConnection& from, HttpConnection& to) {
  co_await to.stream().write(from.take_unparsed());
  co_await copy(from.stream(), to.stream());
}

// The relay ends when the server's output does, since a client may keep its input open long after the command has
// exited.
Async<> relay_hijacked(Exchange& exchange, HttpConnection& server, Response head) {
  const auto client = co_await exchange.hijack(std::move(head));
  if (!client) co_return;
  const Job input{copy_raw(**client, server)};
  co_await copy_raw(server, **client);
}

Async<> relay_response(Exchange& exchange, HttpConnection& server, Response head) {
  auto relayed = co_await exchange.begin(std::move(head));
  if (relayed) relayed = co_await copy_until_end(server, exchange);
  if (relayed) co_await exchange.end();
}

}  // namespace

Async<Result<>> proxy(Exchange& exchange, StreamPtr upstream, Request request, BodySource body) {
  request.headers.erase("Expect");
  // The server would then mark the end of a stream by closing, which could not be told from a hijack.
  if (!request.headers.has("Upgrade")) request.headers.erase("Connection");
  if (!request.headers.has("Host")) request.headers.set("Host", "localhost");
  if (body == BodySource::request) set_body_size(request.headers, request.body.size());

  HttpConnection server{std::move(upstream)};
  const auto begun = co_await server.begin(request);
  if (!begun) co_return begun;
  const Future<> uploaded;
  Job uploading{upload(exchange, server, body, uploaded.promise())};
  auto head = co_await server.read_response(request.method);
  if (!head) co_return propagate(head);

  if (head->status == 101 || server.incoming().ends_with_connection()) {
    co_await uploaded;
    uploading = Job{};
    co_await relay_hijacked(exchange, server, std::move(*head));
  } else {
    co_await relay_response(exchange, server, std::move(*head));
  }
  co_return {};
}

}  // namespace shoal::io
