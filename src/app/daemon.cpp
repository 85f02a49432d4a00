#include "app/daemon.hpp"

#include "api/server.hpp"
#include "app/node/daemon_dirs.hpp"
#include "app/node/node_controller.hpp"
#include "base/log.hpp"

namespace shoal::app {
namespace {

// Well above the API's own limit, past which it still answers, to say why it refuses.
constexpr std::size_t api_connection_limit = 8192;
constexpr std::size_t metrics_connection_limit = 64;

// What the daemon must hold before it does anything else.
struct DaemonListeners {
  DaemonDirs daemon_dirs;
  std::string socket_path;
  io::ListenerPtr socket;
  io::ListenerPtr replace_socket;
  std::optional<RemoteApi> remote;
  io::ListenerPtr metrics;
};

// A pipe is no file.
std::string whole_name(const std::string& socket) { return is_windows ? socket : io::real_path(socket); }

Result<io::ListenerPtr> listen_for_metrics(const std::string& text) {
  auto address = HostPort::parse(text).value_or(HostPort{});
  if (address.port == 0) return fail(ErrorKind::invalid, "\"{}\" has no port; write HOST:PORT or :PORT", text);
  if (address.host.empty()) address.host = "0.0.0.0";
  if (address.host == "localhost") address.host = "127.0.0.1";
  return io::listen_tcp(address);
}

Result<DaemonListeners> claim(const DaemonOptions& options, const engine::Client& engine) {
  DaemonListeners claims{.socket_path = whole_name(options.socket)};
  if (!engine.socket_path().empty() && whole_name(engine.socket_path()) == claims.socket_path) {
    return fail(ErrorKind::invalid, "--socket and --engine both name {}; Shoal needs a socket of its own",
                options.socket);
  }
  auto remote = RemoteApi::open(options.remote);
  if (!remote) return propagate(remote);
  claims.remote = std::move(*remote);
  if (!options.metrics_address.empty()) {
    auto metrics = listen_for_metrics(options.metrics_address);
    if (!metrics) return propagate(metrics, "--metrics-addr");
    claims.metrics = std::move(*metrics);
  }
  auto daemon_dirs = claim_premises(options.data_dir);
  if (!daemon_dirs) return propagate(daemon_dirs);
  claims.daemon_dirs = std::move(*daemon_dirs);
  std::vector sockets{std::pair{claims.socket_path, &claims.socket}};
  if (!is_windows) {  // Only a manager has a use for the second.
    if (const auto made = io::make_dir(io::parent_dir(claims.socket_path), 0755); !made) return propagate(made);
    sockets.emplace_back(io::parent_dir(claims.socket_path) + "/replace.sock", &claims.replace_socket);
  }
  for (const auto& [path, listener] : sockets) {
    auto socket = io::listen_local(path, "docker");
    if (!socket) return fail(socket.error().kind, "{}; choose another path with --socket", socket.error().message);
    *listener = std::move(*socket);
  }
  return claims;
}

Async<Result<>> serve(const DaemonOptions& options, DaemonListeners& claims, engine::Client& engine) {
  // The plugin comes first: an engine that cannot find it stalls on every network and container of ours.
  const auto data_plane = open_data_plane(options, claims.daemon_dirs.dirs, engine);
  if (!data_plane) co_return propagate(data_plane);
  (*data_plane)->watch_bridges(engine);
  announce_readiness();

  const engine::SocketRedirect redirect{engine.socket_path(), claims.socket_path};
  DataDir dir{claims.daemon_dirs.dirs.data, claims.daemon_dirs.dirs.run};
  agent::AgentOptions agent_options = agent_options_of(claims.daemon_dirs, redirect);
  if (const auto moved = move_task_files(claims.daemon_dirs.dirs.run + "/files", agent_options.files_dir); !moved)
    log::warning("containers that mount /run can read tasks' secrets: {}; restart the daemon", moved.error().message);
  agent::Agent agent{engine, **data_plane, std::move(agent_options)};
  NodeController life{dir, engine, **data_plane, agent};
  api::Server api{life, engine, redirect, SHOAL_VERSION};
  const auto resumed = co_await life.resume();
  if (!resumed) co_return resumed;

  log::info("shoal {} is serving on {}", SHOAL_VERSION, claims.socket_path);
  const auto handler = std::bind_front(&api::Server::serve, &api, false);
  io::Job replacing;
  if (claims.replace_socket) {
    replacing = io::Job{
        io::serve(*claims.replace_socket, std::bind_front(&api::Server::serve, &api, true), api_connection_limit)};
  }
  io::Job metrics;
  if (claims.metrics) {
    metrics = io::Job{
        io::serve(*claims.metrics, std::bind_front(&api::Server::serve_metrics, &api), metrics_connection_limit)};
  }
  io::Job remote;
  if (claims.remote) remote = io::Job{claims.remote->serve(api, api_connection_limit)};
  co_await io::serve(*claims.socket, handler, api_connection_limit);
  co_return {};
}

Async<Result<>> until_told_to_stop() {
  co_await io::until_told_to_stop();
  log::info("stopping; containers go on running");
  co_return {};
}

}  // namespace

Async<Result<>> run_daemon(DaemonOptions options) {
  auto engine = engine::Client::create(options.engine);
  if (!engine) co_return propagate(engine, "--engine");
  auto claims = claim(options, *engine);
  if (!claims) co_return propagate(claims);
  auto running = io::race(until_told_to_stop(), serve(options, *claims, *engine));
  auto outcome = co_await running;
  co_return outcome;
}

}  // namespace shoal::app
