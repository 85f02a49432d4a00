#include "app/cli/daemon_client.hpp"

#include "base/json.hpp"
#include "io/async/job.hpp"
#include "io/http/connection.hpp"
#include "io/net/socket.hpp"

namespace shoal::app {
namespace {

constexpr Duration daemon_reply_timeout = 3min;
constexpr std::size_t max_daemon_reply_size = std::size_t{2} << 30;

Async<Result<std::string>> exchange(std::string socket, io::Request request) {
  auto stream = co_await io::connect_local(socket);
  if (!stream) co_return propagate(stream);
  io::HttpConnection connection{std::move(*stream)};
  auto response = co_await connection.call(std::move(request));
  if (!response) co_return propagate(response);
  auto body = co_await connection.read_body(max_daemon_reply_size);
  if (!body || response->status == 200) co_return body;

  const ErrorKind kind = error_kind_of(response->status);
  const std::string message = Json::parse(*body).value_or(Json{})["message"].string();
  // A daemon of another version may not know the call. It then passes it to the engine, which answers 404.
  const bool knows_call =
      kind != ErrorKind::not_found || response->headers.get("Server").starts_with("Shoal/" SHOAL_VERSION " ");
  if (knows_call && !message.empty()) co_return fail(kind, "{}", message);
  co_return fail(
      ErrorKind::unsupported,
      "{} answered with status {}; restart `shoal daemon` if it is an older release, or name its socket with --socket",
      socket, response->status);
}

}  // namespace

Async<Result<std::string>> call_daemon(std::string socket, std::string method, std::string path, std::string body,
                                       io::Headers headers) {
  io::Request request{
      .method = std::move(method), .target = std::move(path), .headers = std::move(headers), .body = std::move(body)};
  request.headers.set("Host", "localhost");
  if (!request.body.empty() && !request.headers.has("Content-Type"))
    request.headers.set("Content-Type", "application/json");
  return io::with_timeout(daemon_reply_timeout, "the daemon's answer", exchange(std::move(socket), std::move(request)));
}

}  // namespace shoal::app
