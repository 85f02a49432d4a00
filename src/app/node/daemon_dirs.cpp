#include "app/node/daemon_dirs.hpp"

#include "app/host/docker_socket.hpp"
#include "io/os/process.hpp"
#include "network/relay/data_plane.hpp"

namespace shoal::app {
namespace {

// The run directory is fixed, whatever the flags say, because a machine has only one router and one engine plugin.
constexpr std::string_view run_dir = "/run/shoal";

Result<io::Fd> lock_dir(const std::string& dir, std::uint32_t mode) {
  if (const auto made = io::make_dir(dir, mode); !made) return propagate(made);
  auto lock = io::lock_file(lock_path(dir));
  if (!failed_with(lock, ErrorKind::conflict)) return lock;
  return fail(ErrorKind::conflict, "{} is already in use by another `shoal daemon`; stop that one first{}", dir,
              has_docker_socket() ? ", with `systemctl stop shoal.socket shoal`" : "");
}

}  // namespace

std::string lock_path(const std::string& dir) { return dir + "/daemon.lock"; }

Result<DaemonDirs> lock_daemon_dirs(const std::string& data_dir) {
  if (!io::is_root()) {
    return fail(ErrorKind::forbidden, "the daemon needs {}",
                is_windows ? "an administrator, to manage this node's network; run it from an elevated prompt"
                           : "root, to manage this node's network; run it with sudo");
  }
  const std::string data = io::real_path(data_dir);
  DaemonDirs daemon_dirs{.dirs = {data, is_windows ? data + "/run" : std::string{run_dir}}};
  daemon_dirs.is_first_since_boot = is_first_daemon_since_boot(lock_path(daemon_dirs.dirs.run));
  for (const auto& [dir, mode] : {std::pair{daemon_dirs.dirs.run, 0755}, std::pair{data, 0700}}) {
    auto lock = lock_dir(dir, mode);
    if (!lock) return propagate(lock);
    daemon_dirs.locks.push_back(std::move(*lock));
  }
  return daemon_dirs;
}

Result<Cidr> relay_subnet_of(const DaemonOptions& options) {
  auto subnet = options.relay_subnet.empty() ? network::default_relay_subnet : Cidr::parse(options.relay_subnet);
  if (!subnet) return propagate(subnet, "--relay-subnet");
  return subnet;
}

Result<std::unique_ptr<network::DataPlane>> open_data_plane(const DaemonOptions& options, const network::Dirs& dirs,
                                                            engine::Client& engine) {
  if (options.data_plane != "relay") {
    const auto fast_path = parse_enum<network::FastPathMode>(options.fast_path).value_or(network::FastPathMode::on);
    if (options.relay_subnet.empty()) return network::open_data_plane(dirs, fast_path);
    return fail(ErrorKind::invalid, "--relay-subnet is for the relay; add --dataplane relay");
  }
  if (!options.fast_path.empty()) return fail(ErrorKind::invalid, "the relay has no fast path; leave out --fast-path");
  const auto subnet = relay_subnet_of(options);
  if (!subnet) return propagate(subnet);
  return network::open_relay(dirs, engine, *subnet);
}

std::string read_socket_of(const DaemonDirs& daemon_dirs, const std::string& socket) {
  return is_windows ? socket + "-read" : daemon_dirs.dirs.run + "/read-only/docker.sock";
}

agent::AgentOptions agent_options_of(const DaemonDirs& daemon_dirs, engine::SocketRedirect redirect) {
  std::string read_socket = read_socket_of(daemon_dirs, redirect.shoal_socket());
  // Task files are kept out of the run directory: containers that mount /var/run for the engine's socket would see
  // every task's secrets.
  return {std::move(redirect), daemon_dirs.dirs.data + "/task-files", daemon_dirs.is_first_since_boot,
          std::move(read_socket)};
}

}  // namespace shoal::app
