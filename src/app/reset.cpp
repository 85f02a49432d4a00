#include "app/reset.hpp"

#include "agent/agent.hpp"
#include "app/data_folder.hpp"
#include "app/default_endpoint.hpp"
#include "app/premises.hpp"
#include "network/saved_topology.hpp"

namespace shoal::app {
namespace {

constexpr Duration reset_timeout = 2min;

// A reset removes files by their names, so a mistyped --data-dir must not be taken for the daemon's.
Result<> check_is_ours(const std::string& data_folder) {
  if (io::exists(lock_path(data_folder)) || io::list_folder(data_folder).value_or(std::vector<std::string>{}).empty())
    return {};
  return fail(ErrorKind::invalid, "no daemon has used {}; give the daemon's --data-dir", data_folder);
}

Async<Result<>> until_clean(agent::Agent& agent) {
  co_await agent.until_clean();
  co_return {};
}

Async<Result<>> give_up() {
  co_await io::sleep_for(reset_timeout);
  co_return fail(ErrorKind::timed_out,
                 "the engine has not let go of Shoal's containers and networks; remove any container of your own that "
                 "is on a network named shoal.* or shoal-relay, and run this again");
}

Async<Result<>> clear_engine_and_kernel(const DaemonOptions& options, const Premises& premises,
                                        engine::Client& engine) {
  const auto data_plane = open_data_plane(options, premises.folders, engine);
  if (!data_plane) co_return pass_on(data_plane);
  agent::Agent agent{engine, **data_plane, surroundings_of(premises, {"", options.socket})};
  agent.stand_down();
  auto cleaning = io::race(until_clean(agent), give_up());
  auto cleaned = co_await cleaning;
  co_return cleaned;
}

// The data folder may be one that holds other things too.
Result<> remove_files(Premises premises, const std::string& socket) {
  const auto& [data, run] = premises.folders;
  premises.locks.clear();
  auto done = io::remove_memory_folder(run + "/files");
  for (const std::string& path :
       {socket, io::parent_folder(socket) + "/replace.sock", std::string{network::plugin_socket}}) {
    if (done && io::is_socket(path)) done = io::remove_all(path);
  }
  for (const std::string& path : {run, lock_path(data), data + "/shoal.log", data + "/shoal.log.1"}) {
    if (done) done = io::remove_all(path);
  }
  if (done && io::list_folder(data) == std::vector<std::string>{}) std::ignore = io::remove_all(data);  // Or a mount.
  return done;
}

}  // namespace

Async<Result<>> run_reset(DaemonOptions options, bool force) {
  auto engine = engine::Client::create(options.engine);
  if (!engine) co_return pass_on(engine, "--engine");
  if (const auto ours = check_is_ours(options.data_folder); !ours) co_return ours;
  auto premises = claim_premises(options.data_folder);
  if (!premises) co_return pass_on(premises);
  const network::Folders folders = premises->folders;
  DataFolder folder{folders.data, folders.run};
  if (folder.has_identity() && !force) {
    co_return fail(ErrorKind::conflict,
                   "this node is in a cluster, and on the last manager a reset erases every service and secret; run "
                   "`docker swarm leave` first, or add --force");
  }
  const auto tasks = co_await agent::take_census(*engine);
  if (!tasks) co_return pass_on(tasks);
  if (!tasks->empty() && !folder.is_leaving() && !force) {
    co_return fail(ErrorKind::conflict,
                   "the engine has tasks that {} knows nothing of; give the daemon's --data-dir, or add --force",
                   folders.data);
  }

  if (io::exists(network::relay_places_path(folders))) options.data_plane = "relay";
  auto done = co_await folder.begin_leaving();
  if (done) done = io::remove_all(network::topology_path(folders));
  if (done) done = co_await clear_engine_and_kernel(options, *premises, *engine);
  if (done) done = co_await folder.finish_leaving();
  if (done) done = remove_files(std::move(*premises), options.socket);
  if (done) done = restore_default_endpoint();
  if (done) fmt::print("Removed all that Shoal made on this node. Volumes and images stay.\n");
  co_return done;
}

}  // namespace shoal::app
