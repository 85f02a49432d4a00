// HTTP to this node's Docker Engine. Each call has a connection of its own, so one that hangs holds up no other.
#pragma once

#include <functional>

#include "base/json.hpp"
#include "base/time.hpp"
#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "io/http/connection.hpp"

namespace shoal::engine {

struct ApiVersion {
  int minor = 0;  // Every version is 1.something.

  [[nodiscard]] static Result<ApiVersion> parse(std::string_view text);
  auto operator<=>(const ApiVersion&) const = default;
};

std::string to_string(ApiVersion version);

// What the engine says about itself in `/_ping` and `/version`.
struct EngineVersion {
  ApiVersion oldest;
  ApiVersion newest;
  std::string os;
  io::Headers ping_headers;
};

// A response whose body is still to be read from the connection.
struct Opened {
  io::Response head;
  std::unique_ptr<io::HttpConnection> connection;
};

inline constexpr Duration default_timeout = 30s;
// The engine goes on with a removal whose caller has left, so it costs nothing to give up early and look again.
inline constexpr Duration removal_timeout = 10s;

// An engine that cannot be reached fails as `unavailable`, with a message that says so and what to do.
class Client {
 public:
  // Takes "unix://PATH", "npipe://PATH" or "tcp://HOST:PORT". Nothing is connected yet.
  [[nodiscard]] static Result<Client> create(std::string_view address);

  // Empty if the engine is reached over TCP.
  const std::string& socket_path() const { return socket_path_; }

  // A copy that makes no connection while `guard` fails, and fails with that error instead.
  Client guarded_by(std::function<Result<>()> guard) const;
  [[nodiscard]] Result<> check_guard() const { return guard_ ? guard_() : Result<>{}; }

  Async<Result<io::StreamPtr>> connect();

  // The engine's API versions. They are cached until the engine has been unreachable, since it may have been upgraded.
  Async<Result<EngineVersion>> negotiate_version();

  // These two send the target as it is, and hand back any status. `open` has no deadline.
  Async<Result<Opened>> open(io::Request request);
  Async<Result<io::Response>> send(io::Request request, Duration timeout = default_timeout);

  // These two put an API version that we know before the target, and turn a failing status into an error.
  Async<Result<Opened>> open_checked(io::Request request);
  // A null body sends none, and an empty reply gives null.
  Async<Result<Json>> call(std::string_view method, std::string target, const Json& body = {},
                           Duration timeout = default_timeout);

 private:
  struct NetworkChanges {
    io::Semaphore turn{1};
    io::JobGroup under_way;
  };

  Client() = default;
  Async<Result<Json>> fetch_json(io::Request request);
  Async<Result<Json>> run_serialized(io::Request request, Duration timeout);
  static Async<> hold_turn(Client client, io::Request request, Duration timeout, io::Semaphore::Permit turn,
                           io::Promise<Result<Json>> reply);
  Async<> until_change_is_over(std::string method, std::string target, Duration timeout);
  Async<Result<io::Response>> fetch(io::Request request);

  std::string socket_path_;
  HostPort tcp_address_;
  std::function<Result<>()> guard_;
  std::optional<EngineVersion> version_;
  std::shared_ptr<NetworkChanges> network_changes_ = std::make_shared<NetworkChanges>();
};

// Whether the request changes an engine network. Starting and removing a container do, as they add and delete its
// endpoints.
bool changes_network(std::string_view method, std::string_view target);

// The engine's own message, with the kind that its status stands for.
Error to_error(const io::Response& response);

}  // namespace shoal::engine
