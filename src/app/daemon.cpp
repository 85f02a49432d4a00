#include "app/daemon.hpp"

#include "api/server.hpp"
#include "app/life.hpp"
#include "base/log.hpp"
#include "io/file.hpp"
#include "io/process.hpp"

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

std::string lock_path(const std::string& folder) { return folder + "/daemon.lock"; }

Result<io::Fd> lock_folder(const std::string& folder, std::uint32_t mode) {
  if (const auto made = io::make_folder(folder, mode); !made) return pass_on(made);
  auto lock = io::lock_file(lock_path(folder));
  if (!failed_with(lock, ErrorKind::conflict)) return lock;
  return fail(ErrorKind::conflict, "{} is already in use by another `shoal daemon`; stop that one first", folder);
}

Result<Claims> claim(const DaemonOptions& options, const engine::Client& engine) {
  if (!io::is_root()) {
    return fail(ErrorKind::forbidden, "the daemon needs root, to manage this node's network; run it with sudo");
  }
  Claims claims{.folders = {io::real_path(options.data_folder), std::string{run_folder}},
                .socket_path = io::real_path(options.socket)};
  if (!engine.socket_path().empty() && io::real_path(engine.socket_path()) == claims.socket_path) {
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
  if (const auto made = io::make_folder(io::parent_folder(claims.socket_path), 0755); !made) return pass_on(made);
  const std::string replace_path = io::parent_folder(claims.socket_path) + "/replace.sock";
  for (const auto& [path, listener] :
       {std::pair{claims.socket_path, &claims.socket}, {replace_path, &claims.replace_socket}}) {
    auto socket = io::listen_local(path, "docker");
    if (!socket) return fail(socket.error().kind, "{}; choose another path with --socket", socket.error().message);
    *listener = std::move(*socket);
  }
  return claims;
}

Async<Result<>> serve(Claims& claims, engine::Client& engine) {
  // The plugin comes first: an engine that cannot find it stalls on every network and container of ours.
  const auto data_plane = network::open_data_plane(claims.folders);
  if (!data_plane) co_return pass_on(data_plane);

  const engine::SocketRedirect redirect{engine.socket_path(), claims.socket_path};
  DataFolder folder{claims.folders.data, claims.folders.run};
  agent::Agent agent{engine, **data_plane, {redirect, claims.folders.run + "/files", claims.is_first_since_boot}};
  Life life{folder, engine, **data_plane, agent};
  api::Server api{life, engine, redirect, SHOAL_VERSION};
  const auto resumed = co_await life.resume();
  if (!resumed) co_return resumed;

  log::info("shoal {} is serving on {}", SHOAL_VERSION, claims.socket_path);
  const RemoteApi::Handler handler = std::bind_front(&api::Server::serve, &api, false);
  const io::Job replacing{
      io::serve(*claims.replace_socket, std::bind_front(&api::Server::serve, &api, true), api_connection_limit)};
  io::Job remote;
  if (claims.remote) remote = io::Job{claims.remote->serve(handler, api_connection_limit)};
  co_await io::serve(*claims.socket, handler, api_connection_limit);
  co_return {};
}

Async<Result<>> until_told_to_stop() {
  co_await io::until_told_to_stop();
  log::info("stopping; containers and their networks go on running");
  co_return {};
}

}  // namespace

Async<Result<>> run_daemon(DaemonOptions options) {
  auto engine = engine::Client::create(options.engine);
  if (!engine) co_return pass_on(engine, "--engine");
  auto claims = claim(options, *engine);
  if (!claims) co_return pass_on(claims);
  auto running = io::race(until_told_to_stop(), serve(*claims, *engine));
  auto outcome = co_await running;
  co_return outcome;
}

}  // namespace shoal::app
