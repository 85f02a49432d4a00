#include "engine/client.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "io/async/job.hpp"
#include "io/net/socket.hpp"

namespace shoal::engine {
namespace {

// The version that our own calls are written for. The fields that we read are the same in every supported engine.
constexpr ApiVersion preferred_version{48};
constexpr std::size_t max_reply_size = 256 << 20;

Failure lost_engine(const Error& cause) {
  return fail(ErrorKind::unavailable,
              "cannot reach the Docker engine ({}); start it, or give `shoal daemon` its address with --engine",
              cause.message);
}

Async<Result<io::Response>> read_whole(Opened opened) {
  auto body = co_await opened.connection->read_body(max_reply_size);
  if (!body) co_return lost_engine(body.error());
  opened.head.body = std::move(*body);
  co_return std::move(opened.head);
}

Result<EngineVersion> to_engine_version(const io::Response& ping, const io::Response& version) {
  const auto json = Json::parse(version.body).value_or(Json{});
  const auto oldest = ApiVersion::parse(json["MinAPIVersion"].string());
  const auto newest = ApiVersion::parse(json["ApiVersion"].string());
  if (!oldest || !newest || *newest < *oldest) {
    return lost_engine(
        {.message = fmt::format("what answers there gave no API version, and status {}", version.status)});
  }
  return EngineVersion{*oldest, *newest, json["Os"].string(), ping.headers};
}

std::string describe(const io::Request& request) {
  return fmt::format("the engine's answer to {} {}", request.method, cut(request.target, '?').before);
}

// A change that never ends must not stop all others for good.
constexpr Duration max_overdue_turn = 2min;
constexpr Duration overdue_poll_interval = 1s;

Async<Result<Json>> await_reply(const io::Future<Result<Json>>& reply) {
  auto outcome = co_await reply;
  co_return outcome;
}

}  // namespace

Result<ApiVersion> ApiVersion::parse(std::string_view text) {
  const auto [major, minor] = cut(text, '.');
  const auto number = parse_integer<std::uint16_t>(minor.value_or(""));
  if (major != "1" || !number) return fail(ErrorKind::invalid, "\"{}\" is not an API version such as 1.44", text);
  return ApiVersion{*number};
}

std::string to_string(ApiVersion version) { return fmt::format("1.{}", version.minor); }

Error to_error(const io::Response& response) {
  std::string message = Json::parse(response.body).value_or(Json{})["message"].string();
  if (message.empty()) message = fmt::format("the engine answered {}: {}", response.status, trim(response.body));
  return {error_kind_of(response.status), std::move(message)};
}

bool changes_network(std::string_view method, std::string_view target) {
  if (target.starts_with("/networks/")) return method != "GET";
  return target.starts_with("/containers/") && (method == "DELETE" || target.ends_with("/start"));
}

Result<Client> Client::create(std::string_view address) {
  constexpr std::string_view tcp = "tcp://";
  Client client;
  for (const std::string_view local : {"unix://", "npipe://"}) {
    if (address.starts_with(local)) client.socket_path_ = address.substr(local.size());
  }
  if (address.starts_with(tcp)) client.tcp_address_ = HostPort::parse(address.substr(tcp.size())).value_or(HostPort{});
  if (client.socket_path_.empty() && client.tcp_address_.port == 0) {
    return fail(ErrorKind::invalid,
                "\"{}\" is not an engine's address; write unix:///PATH, npipe:////./pipe/NAME or tcp://HOST:PORT",
                address);
  }
  return client;
}

Client Client::guarded_by(std::function<Result<>()> guard) const {
  Client guarded = *this;
  guarded.guard_ = std::move(guard);
  return guarded;
}

Async<Result<io::StreamPtr>> Client::connect() {
  if (const auto allowed = check_guard(); !allowed) {
    version_.reset();
    co_return propagate(allowed);
  }
  auto connecting = socket_path_.empty() ? io::connect_tcp(tcp_address_) : io::connect_local(socket_path_);
  auto stream = co_await connecting;
  if (stream) co_return stream;
  version_.reset();
  co_return lost_engine(stream.error());
}

Async<Result<EngineVersion>> Client::negotiate_version() {
  if (version_) co_return *version_;
  io::Request request{.method = "GET", .target = "/_ping"};
  const auto ping = co_await send(request);
  if (!ping) co_return propagate(ping);
  request.target = "/version";
  const auto version = co_await send(request);
  if (!version) co_return propagate(version);
  auto engine_version = to_engine_version(*ping, *version);
  if (engine_version) version_ = *engine_version;
  co_return engine_version;
}

Async<Result<Opened>> Client::open(io::Request request) {
  auto stream = co_await connect();
  if (!stream) co_return propagate(stream);
  auto connection = std::make_unique<io::HttpConnection>(std::move(*stream));
  request.headers.set("Host", "localhost");
  auto head = co_await connection->call(std::move(request));
  if (!head) co_return lost_engine(head.error());
  // Every reply names the engine's version, which shows an upgrade that was too quick for a connection to fail.
  const auto newest = ApiVersion::parse(head->headers.get("Api-Version"));
  if (version_ && newest && *newest != version_->newest) version_.reset();
  co_return Opened{std::move(*head), std::move(connection)};
}

Async<Result<io::Response>> Client::fetch(io::Request request) {
  auto opened = co_await open(std::move(request));
  if (!opened) co_return propagate(opened);
  auto response = co_await read_whole(std::move(*opened));
  co_return response;
}

Async<Result<io::Response>> Client::send(io::Request request, Duration timeout) {
  const std::string what = describe(request);
  return io::with_timeout(timeout, what, fetch(std::move(request)));
}

Async<Result<Opened>> Client::open_checked(io::Request request) {
  const auto engine_version = co_await negotiate_version();
  if (!engine_version) co_return propagate(engine_version);
  request.target = fmt::format("/v{}{}", std::clamp(preferred_version, engine_version->oldest, engine_version->newest),
                               request.target);
  auto opened = co_await open(std::move(request));
  if (!opened || opened->head.status < 400) co_return opened;
  const auto response = co_await read_whole(std::move(*opened));
  co_return Failure{response ? to_error(*response) : response.error()};
}

Async<Result<Json>> Client::fetch_json(io::Request request) {
  auto opened = co_await open_checked(std::move(request));
  if (!opened) co_return propagate(opened);
  const auto response = co_await read_whole(std::move(*opened));
  if (!response) co_return propagate(response);
  if (response->body.empty()) co_return Json{};
  co_return Json::parse(response->body);
}

// Runs network changes one at a time, because Windows' network service can fail or hang when they overlap. A call's
// timeout starts only when its turn comes. The engine goes on with a change whose caller has left, so the turn does not
// end with the caller's wait.
Async<Result<Json>> Client::run_serialized(io::Request request, Duration timeout) {
  auto turn = co_await network_changes_->turn.acquire();
  const std::string what = describe(request);
  const io::Future<Result<Json>> reply;
  Client unserialized = *this;
  unserialized.network_changes_ = nullptr;  // The job must not keep its own group alive.
  network_changes_->under_way.spawn(
      hold_turn(std::move(unserialized), std::move(request), timeout, std::move(turn), reply.promise()));
  auto waiting = io::with_timeout(timeout, what, await_reply(reply));
  auto outcome = co_await waiting;
  co_return outcome;
}

Async<> Client::hold_turn(Client client, io::Request request, Duration timeout, io::Semaphore::Permit /*turn*/,
                          io::Promise<Result<Json>> reply) {
  auto watching = client.until_change_is_over(request.method, request.target, timeout);
  auto changing = io::race(io::deliver(client.fetch_json(std::move(request)), reply), std::move(watching));
  co_await changing;
}

// For a change that has no answer after `timeout`. Only a removal shows whether the engine is still working on it.
Async<> Client::until_change_is_over(std::string method, std::string target, Duration timeout) {
  co_await io::sleep_for(timeout);
  const Instant deadline = io::now() + max_overdue_turn;
  const bool is_container = target.starts_with("/containers/");
  const io::Request inspect{.method = "GET",
                            .target = fmt::format("{}{}", cut(target, '?').before, is_container ? "/json" : "")};
  while (io::now() < deadline) {
    if (method == "DELETE") {
      auto inspecting = io::with_timeout(removal_timeout, "inspecting it", fetch_json(inspect));
      const auto found = co_await inspecting;
      if (failed_with(found, ErrorKind::not_found)) co_return;
      const std::string status = found ? (*found)["State"]["Status"].string() : "";
      if (status == "created" || status == "exited" || status == "dead") co_return;
    }
    co_await io::sleep_for(overdue_poll_interval);
  }
}

Async<Result<Json>> Client::call(std::string_view method, std::string target, const Json& body, Duration timeout) {
  io::Request request{.method = std::string{method}, .target = std::move(target)};
  if (!body.is_null()) {
    request.headers.set("Content-Type", "application/json");
    request.body = body.dump();
  }
  const std::string what = describe(request);
  const bool is_serialized = version_ && version_->os == "windows" && changes_network(method, request.target);
  return is_serialized ? run_serialized(std::move(request), timeout)
                       : io::with_timeout(timeout, what, fetch_json(std::move(request)));
}

}  // namespace shoal::engine
