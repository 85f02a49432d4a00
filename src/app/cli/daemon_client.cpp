#include "app/cli/daemon_client.hpp"

#include "io/async/job.hpp"
#include "io/http/whole_response.hpp"
#include "plan/commands/rpc_error.hpp"

namespace shoal::app {
namespace {

using DaemonConnection = std::unique_ptr<io::HttpConnection>;

constexpr Duration daemon_reply_timeout = 3min;
constexpr Duration max_wait_for_leader = 1min;
constexpr Duration leader_poll_interval = 500ms;
constexpr std::size_t max_daemon_reply_size = std::size_t{2} << 30;

// A user may have forgotten a variable or a context that leads elsewhere.
Failure naming_choice(const DaemonAddress& daemon, const Error& error) {
  if (daemon.chosen_by.empty()) return Failure{error};
  return fail(error.kind, "{}; check {}, or name this host's daemon with --socket", error.message, daemon.chosen_by);
}

Failure refusal_in(const io::Response& response, const DaemonAddress& daemon) {
  const ErrorKind kind = error_kind_of(response.status);
  const std::string message = Json::parse(response.body).value_or(Json{})["message"].string();
  const std::string_view server = response.headers.get("Server");
  if (!server.starts_with("Shoal/") && !daemon.chosen_by.empty())
    return naming_choice(daemon, {ErrorKind::unsupported, fmt::format("what answers at {} is not Shoal", daemon.url)});
  // A daemon of another version may not know the call. It then passes it to the engine, which answers 404.
  const bool knows_call = kind != ErrorKind::not_found || server.starts_with("Shoal/" SHOAL_VERSION " ");
  if (knows_call && !message.empty()) return fail(kind, "{}", plan::without_rpc_prefix(message));
  return fail(
      ErrorKind::unsupported,
      "{} answered with status {}; restart `shoal daemon` if it is an older release, or name its socket with --socket",
      daemon.url, response.status);
}

// The connection is at the start of a successful answer's body.
Async<Result<DaemonConnection>> open_call(DaemonAddress daemon, io::Request request) {
  request.headers.set("Host", "localhost");
  if (!request.body.empty() && !request.headers.has("Content-Type"))
    request.headers.set("Content-Type", "application/json");
  auto stream = co_await connect_daemon(daemon);
  if (!stream) co_return naming_choice(daemon, stream.error());
  auto connection = std::make_unique<io::HttpConnection>(std::move(*stream));
  auto response = co_await connection->call(std::move(request));
  if (!response) co_return naming_choice(daemon, response.error());
  if (response->status / 100 == 2) co_return connection;
  const auto refusal = co_await io::read_whole_response(*connection, std::move(response), max_daemon_reply_size);
  if (!refusal) co_return propagate(refusal);
  co_return refusal_in(*refusal, daemon);
}

Async<Result<std::string>> exchange(DaemonAddress daemon, io::Request request) {
  auto opening = open_call(std::move(daemon), std::move(request));
  const auto connection = co_await opening;
  if (!connection) co_return propagate(connection);
  auto body = co_await (*connection)->read_body(max_daemon_reply_size);
  co_return body;
}

}  // namespace

Async<Result<std::string>> call_daemon(DaemonAddress daemon, std::string method, std::string path, std::string body,
                                       io::Headers headers) {
  io::Request request{
      .method = std::move(method), .target = std::move(path), .headers = std::move(headers), .body = std::move(body)};
  return io::with_timeout(daemon_reply_timeout, "the daemon's answer", exchange(std::move(daemon), std::move(request)));
}

Async<Result<Json>> poll_daemon(DaemonAddress daemon, std::string path) {
  const Instant deadline = io::now() + max_wait_for_leader;
  while (true) {
    auto reply = co_await fetch_from_daemon<Json>(daemon, path);
    if (!failed_with(reply, ErrorKind::unavailable) || io::now() >= deadline) co_return reply;
    co_await io::sleep_for(leader_poll_interval);
  }
}

Async<Result<io::JsonLines>> post_for_stream(DaemonAddress daemon, std::string path, std::string body) {
  auto opening = open_call(std::move(daemon), {.method = "POST", .target = std::move(path), .body = std::move(body)});
  auto connection = co_await opening;
  if (!connection) co_return propagate(connection);
  co_return io::JsonLines{std::move(*connection)};
}

}  // namespace shoal::app
