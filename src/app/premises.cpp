#include "app/premises.hpp"

#include "io/process.hpp"
#include "network/relay/data_plane.hpp"

namespace shoal::app {
namespace {

// There is one for each machine, whatever the flags say, because there is one router and one engine plugin.
constexpr std::string_view run_folder = "/run/shoal";

Result<io::Fd> lock_folder(const std::string& folder, std::uint32_t mode) {
  if (const auto made = io::make_folder(folder, mode); !made) return pass_on(made);
  auto lock = io::lock_file(lock_path(folder));
  if (!failed_with(lock, ErrorKind::conflict)) return lock;
  return fail(ErrorKind::conflict, "{} is already in use by another `shoal daemon`; stop that one first", folder);
}

}  // namespace

std::string lock_path(const std::string& folder) { return folder + "/daemon.lock"; }

Result<Premises> claim_premises(const std::string& data_folder) {
  if (!io::is_root()) {
    return fail(ErrorKind::forbidden, "the daemon needs {}",
                is_windows ? "an administrator, to manage this node's network; run it from an elevated prompt"
                           : "root, to manage this node's network; run it with sudo");
  }
  const std::string data = io::real_path(data_folder);
  Premises premises{.folders = {data, is_windows ? data + "/run" : std::string{run_folder}}};
  premises.is_first_since_boot = !io::exists(lock_path(premises.folders.run));
  for (const auto& [folder, mode] : {std::pair{premises.folders.run, 0755}, std::pair{data, 0700}}) {
    auto lock = lock_folder(folder, mode);
    if (!lock) return pass_on(lock);
    premises.locks.push_back(std::move(*lock));
  }
  return premises;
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

agent::Surroundings surroundings_of(const Premises& premises, engine::SocketRedirect redirect) {
  // Not in the run folder: containers that mount /var/run for the engine's socket would see every task's secrets.
  return {std::move(redirect), premises.folders.data + "/task-files", premises.is_first_since_boot, is_windows};
}

}  // namespace shoal::app
