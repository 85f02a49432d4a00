#include "app/daemon.hpp"

#include "api/server.hpp"
#include "app/life.hpp"
#include "base/log.hpp"
#include "io/file.hpp"
#include "io/process.hpp"
#include "network/relay/data_plane.hpp"

namespace shoal::app {
namespace {

// There is one for each machine, whatever the flags say, because there is one router and one engine plugin.
constexpr std::string_view run_folder = "/run/shoal";
// Well above the API's own limit, past which it still answers, to say why it refuses.
constexpr std::size_t api_connection_limit = 8192;

// What the daemon must hold before it does anything else.
struct Claims {
  network::Folders folders;
  std::vector<io::Fd> locks;
  std::string socket_path;
  io::ListenerPtr socket;
  io::ListenerPtr replace_socket;
  std::optional<RemoteApi> remote;
  bool is_first_since_boot = false;
};

// A pipe is no file.
std::string whole_name(const std::string& socket) { return is_windows ? socket : io::real_path(socket); }

std::string lock_path(const std::string& folder) { return folder + "/daemon.lock"; }

Result<io::Fd> lock_folder(const std::string& folder, std::uint32_t mode) {
  if (const auto made = io::make_folder(folder, mode); !made) return pass_on(made);
  auto lock = io::lock_file(lock_path(folder));
  if (!failed_with(lock, ErrorKind::conflict)) return lock;
  return fail(ErrorKind::conflict, "{} is already in use by another `shoal daemon`; stop that one first", folder);
}

Result<Claims> claim(const DaemonOptions& options, const engine::Client& engine) {
  if (!io::is_root()) {
    return fail(ErrorKind::forbidden, "the daemon needs {}",
                is_windows ? "an administrator, to manage this node's network; run it from an elevated prompt"
                           : "root, to manage this node's network; run it with sudo");
  }
  const std::string data_folder = io::real_path(options.data_folder);
  Claims claims{.folders = {data_folder, is_windows ? data_folder + "/run" : std::string{run_folder}},
                .socket_path = whole_name(options.socket)};
  if (!engine.socket_path().empty() && whole_name(engine.socket_path()) == claims.socket_path) {
    return fail(ErrorKind::invalid, "--socket and --engine both name {}; Shoal needs a socket of its own",
                options.socket);
  }
  auto remote = RemoteApi::open(options.remote);
  if (!remote) return pass_on(remote);
  claims.remote = std::move(*remote);
  claims.is_first_since_boot = !io::exists(lock_path(claims.folders.run));
  for (const auto& [folder, mode] : {std::pair{claims.folders.run, 0755}, std::pair{claims.folders.data, 0700}}) {
    auto lock = lock_folder(folder, mode);
    if (!lock) return pass_on(lock);
    claims.locks.push_back(std::move(*lock));
  }
  std::vector sockets{std::pair{claims.socket_path, &claims.socket}};
  if (!is_windows) {  // Only a manager has a use for the second.
    if (const auto made = io::make_folder(io::parent_folder(claims.socket_path), 0755); !made) return pass_on(made);
    sockets.emplace_back(io::parent_folder(claims.socket_path) + "/replace.sock", &claims.replace_socket);
  }
  for (const auto& [path, listener] : sockets) {
    auto socket = io::listen_local(path, "docker");
    if (!socket) return fail(socket.error().kind, "{}; choose another path with --socket", socket.error().message);
    *listener = std::move(*socket);
  }
  return claims;
}

Result<std::unique_ptr<network::DataPlane>> open_data_plane(const DaemonOptions& options,
                                                            const network::Folders& folders, engine::Client& engine) {
  if (options.data_plane != "relay") {
    if (options.relay_subnet.empty()) return network::open_data_plane(folders);
    return fail(ErrorKind::invalid, "--relay-subnet is for the relay; add --dataplane relay");
  }
  const auto subnet = options.relay_subnet.empty() ? network::default_relay_subnet : Cidr::parse(options.relay_subnet);
  if (!subnet) return pass_on(subnet, "--relay-subnet");
  return network::open_relay(folders, engine, *subnet);
}

Async<Result<>> serve(const DaemonOptions& options, Claims& claims, engine::Client& engine) {
  // The plugin comes first: an engine that cannot find it stalls on every network and container of ours.
  const auto data_plane = open_data_plane(options, claims.folders, engine);
  if (!data_plane) co_return pass_on(data_plane);

  const engine::SocketRedirect redirect{engine.socket_path(), claims.socket_path};
  DataFolder folder{claims.folders.data, claims.folders.run};
  agent::Agent agent{
      engine, **data_plane, {redirect, claims.folders.run + "/files", claims.is_first_since_boot, is_windows}};
  Life life{folder, engine, **data_plane, agent};
  api::Server api{life, engine, redirect, SHOAL_VERSION};
  const auto resumed = co_await life.resume();
  if (!resumed) co_return resumed;

  log::info("shoal {} is serving on {}", SHOAL_VERSION, claims.socket_path);
  const RemoteApi::Handler handler = std::bind_front(&api::Server::serve, &api, false);
  io::Job replacing;
  if (claims.replace_socket) {
    replacing = io::Job{
        io::serve(*claims.replace_socket, std::bind_front(&api::Server::serve, &api, true), api_connection_limit)};
  }
  io::Job remote;
  if (claims.remote) remote = io::Job{claims.remote->serve(handler, api_connection_limit)};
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
  if (!engine) co_return pass_on(engine, "--engine");
  auto claims = claim(options, *engine);
  if (!claims) co_return pass_on(claims);
  auto running = io::race(until_told_to_stop(), serve(options, *claims, *engine));
  auto outcome = co_await running;
  co_return outcome;
}

}  // namespace shoal::app
