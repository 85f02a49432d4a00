#include "app/daemon.hpp"

#include <filesystem>

#include "api/server.hpp"
#include "app/host/docker_socket.hpp"
#include "app/host/engine_service.hpp"
#include "app/listen_address.hpp"
#include "app/node/cluster_gateway.hpp"
#include "app/node/daemon_dirs.hpp"
#include "app/node/local_node_service.hpp"
#include "app/node/node_controller.hpp"
#include "app/node/swarm_import.hpp"
#include "base/log.hpp"
#include "io/net/socket_activation.hpp"

namespace shoal::app {
namespace {

// Well above api::Server's own limit, so that the server can still tell excess clients why it refuses them.
constexpr std::size_t max_api_connections = 8192;
constexpr std::size_t max_metrics_connections = 64;

// The sockets and directory locks that the daemon acquires before it does anything else.
struct DaemonListeners {
  DaemonDirs daemon_dirs;
  std::string socket_path;
  io::ListenerPtr socket;
  std::map<std::string, io::ListenerPtr> activated;  // The other sockets that systemd has passed, by path.
  io::ListenerPtr replace_socket;
  io::ListenerPtr read_socket;
  std::optional<RemoteApi> remote;
  io::ListenerPtr metrics;
};

// Windows named pipes have no real path, so skip realpath there.
std::string canonical_socket_path(const std::string& socket) { return is_windows ? socket : io::real_path(socket); }

Result<io::ListenerPtr> listen_for_metrics(const std::string& text) {
  const auto address = parse_listen_address(text);
  if (!address) return fail(ErrorKind::invalid, "\"{}\" has no port; write HOST:PORT or :PORT", text);
  return io::listen_tcp(*address);
}

// Any user of a container that has the socket may connect, and its directory keeps the host's other users out.
Result<io::ListenerPtr> listen_for_readers(const std::string& path) {
  if (is_windows) return io::listen_local(path);
  if (const auto made = io::make_dir(io::parent_dir(path)); !made) return propagate(made);
  auto listener = io::listen_local(path);
  std::error_code error;
  if (listener) std::filesystem::permissions(path, std::filesystem::perms{0666}, error);
  if (error) return fail(ErrorKind::internal, "setting the mode of {}: {}", path, error.message());
  return listener;
}

Result<DaemonListeners> open_listeners(const DaemonOptions& options, const engine::Client& engine) {
  DaemonListeners listeners{.socket_path = canonical_socket_path(options.socket)};
  if (!engine.socket_path().empty() && canonical_socket_path(engine.socket_path()) == listeners.socket_path) {
    return fail(ErrorKind::invalid, "--socket and --engine both name {}; Shoal needs a socket of its own",
                options.socket);
  }
  auto activated = io::take_activated_sockets();
  if (!activated) return propagate(activated);
  listeners.activated = std::move(*activated);
  if (!engine.socket_path().empty() && listeners.activated.contains(canonical_socket_path(engine.socket_path()))) {
    return fail(ErrorKind::invalid, "shoal.socket listens on the engine's socket {}; run `shoal default-endpoint off`",
                engine.socket_path());
  }
  auto remote = RemoteApi::open(options.remote);
  if (!remote) return propagate(remote);
  listeners.remote = std::move(*remote);
  if (!options.metrics_address.empty()) {
    auto metrics = listen_for_metrics(options.metrics_address);
    if (!metrics) return propagate(metrics, "--metrics-addr");
    listeners.metrics = std::move(*metrics);
  }
  auto daemon_dirs = lock_daemon_dirs(options.data_dir);
  if (!daemon_dirs) return propagate(daemon_dirs);
  listeners.daemon_dirs = std::move(*daemon_dirs);
  const std::string dir = io::parent_dir(listeners.socket_path);
  if (const auto made = is_windows ? Result<>{} : io::make_dir(dir, 0755); !made) return propagate(made);
  const std::string replace_path = is_windows ? listeners.socket_path + "-replace" : dir + "/replace.sock";
  for (const auto& [path, listener] :
       {std::pair{listeners.socket_path, &listeners.socket}, std::pair{replace_path, &listeners.replace_socket}}) {
    auto passed = listeners.activated.extract(path);
    auto socket = passed ? std::move(passed.mapped()) : io::listen_local(path, "docker");
    if (!socket) return fail(socket.error().kind, "{}; choose another path with --socket", socket.error().message);
    *listener = std::move(*socket);
  }
  auto read_socket = listen_for_readers(read_socket_of(listeners.daemon_dirs, listeners.socket_path));
  if (!read_socket) return propagate(read_socket);
  listeners.read_socket = std::move(*read_socket);
  return listeners;
}

// What the daemon finishes after it is told to stop, while everything still runs.
using BeforeStop = std::function<Async<>()>;

Async<> hand_over_lead(const NodeController& controller) {
  const auto manager = controller.manager_node();
  if (!manager) co_return;
  const auto handed = co_await (*manager)->step_down();
  if (!handed) log::warning("stopping without handing the lead over: {}", handed.error().message);
}

Async<Result<>> serve(const DaemonOptions& options, DaemonListeners& listeners, engine::Client& engine,
                      BeforeStop& before_stop) {
  // Open the data plane first, because it serves the network plugin. An engine that cannot find the plugin stalls on
  // each of Shoal's networks and containers.
  const auto data_plane = open_data_plane(options, listeners.daemon_dirs.dirs, engine);
  if (!data_plane) co_return propagate(data_plane);
  (*data_plane)->use_engine(engine);
  announce_readiness();

  // With Shoal at /run/docker.sock, a container that mounts the engine's own socket means to bypass Shoal.
  const bool serves_docker_socket = listeners.activated.contains(std::string{docker_socket});
  const engine::SocketRedirect redirect{serves_docker_socket ? "" : engine.socket_path(), listeners.socket_path};
  DataDir dir{listeners.daemon_dirs.dirs.data, listeners.daemon_dirs.dirs.run};
  agent::AgentOptions agent_options = agent_options_of(listeners.daemon_dirs, redirect);
  if (const auto moved = move_task_files(listeners.daemon_dirs.dirs.run + "/files", agent_options.files_dir); !moved)
    log::warning("containers that mount /run can read tasks' secrets: {}; restart the daemon", moved.error().message);
  agent::Agent agent{engine, **data_plane, std::move(agent_options)};
  NodeController controller{dir, engine, **data_plane, agent};
  ClusterGateway cluster{controller};
  LocalNodeService local_node{controller, dir, **data_plane, agent, engine};
  const auto swarm_import =
      make_swarm_import({controller, local_node, engine, **data_plane, agent, redirect, listeners.daemon_dirs.dirs});
  const api::Backend backend{controller, cluster, local_node, *swarm_import};
  engine::Client engine_for_clients = engine.guarded_by(nullptr);
  api::Server api{backend, engine_for_clients,
                  serves_docker_socket ? engine::SocketRedirect::none(listeners.socket_path) : redirect, SHOAL_VERSION};
  const auto resumed = co_await controller.resume();
  if (!resumed) co_return resumed;
  swarm_import->resume();
  before_stop = [&controller] { return hand_over_lead(controller); };

  log::info("shoal {} is serving on {}", SHOAL_VERSION, listeners.socket_path);
  const auto handler = std::bind_front(&api::Server::serve_local, &api, false);
  io::JobGroup activated_api;
  for (const auto& [path, listener] : listeners.activated)
    activated_api.spawn(io::serve(*listener, handler, max_api_connections));
  const io::Job replace_api{io::serve(*listeners.replace_socket, std::bind_front(&api::Server::serve_local, &api, true),
                                      max_api_connections)};
  const io::Job read_api{
      io::serve(*listeners.read_socket, std::bind_front(&api::Server::serve_read_only, &api), max_api_connections)};
  io::Job metrics;
  if (listeners.metrics) {
    metrics = io::Job{
        io::serve(*listeners.metrics, std::bind_front(&api::Server::serve_metrics, &api), max_metrics_connections)};
  }
  io::Job remote;
  if (listeners.remote) remote = io::Job{listeners.remote->serve(api, max_api_connections)};
  co_await io::serve(*listeners.socket, handler, max_api_connections);
  co_return {};
}

Async<Result<>> until_shutdown_signal(const BeforeStop& before_stop) {
  co_await io::until_shutdown_signal();
  log::info("stopping; containers go on running");
  if (before_stop) co_await before_stop();
  co_return {};
}

}  // namespace

Result<engine::Client> own_engine_client(const DaemonOptions& options) {
  auto engine = engine::Client::create(locate_engine(options.engine));
  if (!engine) return propagate(engine, "--engine");
  const std::string socket = engine->socket_path();
  if (is_windows || !is_socket_of_engine_service(socket)) return engine;
  return engine->guarded_by([socket] { return check_engine_service(socket); });
}

Async<Result<>> run_daemon(DaemonOptions options) {
  auto engine = own_engine_client(options);
  if (!engine) co_return propagate(engine);
  auto listeners = open_listeners(options, *engine);
  if (!listeners) co_return propagate(listeners);
  BeforeStop before_stop;
  auto daemon = io::race(until_shutdown_signal(before_stop), serve(options, *listeners, *engine, before_stop));
  auto outcome = co_await daemon;
  co_return outcome;
}

}  // namespace shoal::app
