#include "app/cli/reset.hpp"

#include "agent/agent.hpp"
#include "app/cli/default_endpoint.hpp"
#include "app/node/daemon_dirs.hpp"
#include "app/node/damaged_files.hpp"
#include "app/node/data_dir.hpp"
#include "app/node/swarm_import.hpp"
#include "io/os/process.hpp"
#include "network/saved_topology.hpp"

namespace shoal::app {
namespace {

constexpr Duration reset_timeout = 2min;

// A reset removes files by name, so it must refuse a mistyped --data-dir that no daemon has used.
Result<> check_is_data_dir(const std::string& data_dir) {
  if (io::exists(lock_path(data_dir)) || io::list_dir(data_dir).value_or(std::vector<std::string>{}).empty()) return {};
  return fail(ErrorKind::invalid, "no daemon has used {}; give the daemon's --data-dir", data_dir);
}

Async<Result<>> until_clean(agent::Agent& agent) {
  co_await agent.until_clean();
  co_return {};
}

Async<Result<>> fail_after_timeout() {
  co_await io::sleep_for(reset_timeout);
  co_return fail(ErrorKind::timed_out,
                 "the engine has not let go of Shoal's containers and networks; remove any container of your own that "
                 "is on a network named shoal.* or shoal-relay, and run this again");
}

Async<Result<>> clear_engine_and_kernel(const DaemonOptions& options, const DaemonDirs& daemon_dirs,
                                        engine::Client& engine) {
  const auto data_plane = open_data_plane(options, daemon_dirs.dirs, engine);
  if (!data_plane) co_return propagate(data_plane);
  agent::Agent agent{engine, **data_plane, agent_options_of(daemon_dirs, {"", options.socket})};
  agent.tear_down();
  auto cleanup = io::race(until_clean(agent), fail_after_timeout());
  auto cleaned = co_await cleanup;
  co_return cleaned;
}

// As when the packages of Shoal and of the engine are purged together.
bool is_engine_uninstalled(const DaemonOptions& options) {
  return !is_windows && options.engine == defaults().engine && !io::is_installed("dockerd");
}

Async<Result<>> clear_kernel(const DaemonOptions& options, const DaemonDirs& daemon_dirs, engine::Client& engine) {
  const auto data_plane = open_data_plane(options, daemon_dirs.dirs, engine);
  if (!data_plane) co_return propagate(data_plane);
  auto cleared = co_await (*data_plane)->clear();
  if (cleared) cleared = io::remove_memory_dir(agent_options_of(daemon_dirs, {"", options.socket}).files_dir);
  co_return cleared;
}

// Removes only Shoal's own files, because the data directory may hold others too.
Result<> remove_files(DaemonDirs daemon_dirs, const std::string& socket) {
  const auto& [data, run] = daemon_dirs.dirs;
  daemon_dirs.locks.clear();
  auto done = io::remove_memory_dir(run + "/files");
  for (const std::string& path :
       {socket, io::parent_dir(socket) + "/replace.sock", std::string{network::plugin_socket}}) {
    if (done && io::is_socket(path)) done = io::remove_all(path);
  }
  for (const std::string& path : {run, lock_path(data), damaged_dir_of(data), data + "/shoal.log",
                                  data + "/shoal.1.log", data + "/shoal.log.1"}) {
    if (done) done = io::remove_all(path);
  }
  if (done && io::list_dir(data) == std::vector<std::string>{})
    std::ignore = io::remove_all(data);  // Fails on a mount.
  return done;
}

}  // namespace

Async<Result<>> run_reset(DaemonOptions options, bool force) {
  auto engine = own_engine_client(options);
  if (!engine) co_return propagate(engine);
  if (const auto ours = check_is_data_dir(options.data_dir); !ours) co_return ours;
  auto daemon_dirs = lock_daemon_dirs(options.data_dir);
  if (!daemon_dirs) co_return propagate(daemon_dirs);
  const network::Dirs dirs = daemon_dirs->dirs;
  DataDir dir{dirs.data, dirs.run};
  if (dir.has_identity() && !force) {
    co_return fail(ErrorKind::conflict,
                   "this node is in a cluster, and on the last manager a reset erases every service and secret; run "
                   "`docker swarm leave` first, or add --force");
  }
  if (examine_damaged_dir(dirs.data) && !force) {
    co_return fail(ErrorKind::conflict,
                   "a reset erases the damaged files that are kept in {}; move them, or add --force",
                   damaged_dir_of(dirs.data));
  }
  const auto tasks = co_await agent::list_task_containers(*engine);
  const bool has_no_engine = force && !tasks && is_engine_uninstalled(options);
  if (!tasks && !has_no_engine) co_return propagate(tasks);
  if (tasks && !tasks->empty() && !dir.is_leaving() && !force) {
    co_return fail(ErrorKind::conflict,
                   "the engine has tasks that {} knows nothing of; give the daemon's --data-dir, or add --force",
                   dirs.data);
  }

  if (io::exists(network::relay_places_path(dirs))) options.data_plane = "relay";
  auto done = co_await dir.begin_leaving();
  if (done) done = io::remove_all(network::topology_path(dirs));
  auto clearing = has_no_engine ? clear_kernel(options, *daemon_dirs, *engine)
                                : clear_engine_and_kernel(options, *daemon_dirs, *engine);
  if (done) done = co_await clearing;
  if (done) done = co_await dir.finish_leaving();
  if (done) done = erase_import(dirs.data);
  if (done) done = co_await restore_default_endpoint(options);
  if (done) done = remove_files(std::move(*daemon_dirs), options.socket);
  if (done) fmt::print("Removed all that Shoal made on this node. Volumes and images stay.\n");
  co_return done;
}

}  // namespace shoal::app
