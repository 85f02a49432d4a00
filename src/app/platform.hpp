// What differs in how the daemon is set up and run on each system.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/system.hpp"

namespace shoal::app {

struct Defaults {
  std::string data_dir;
  std::string socket;
  std::string engine;
  std::string data_plane;
};

const Defaults& defaults();

// Tells systemd, if that started the daemon, that the engine may now start.
void announce_readiness();

// Whether no daemon has run since the machine started. Only the first call can say so. `lock` is in the run directory.
bool is_first_daemon_since_boot(const std::string& lock);

// Moves tasks' secrets and configs from where release 0.1 kept them to the in-memory directory `to`. Containers keep
// the files that they have mounted. A symlink replaces each task's directory, since the engine mounts the files again
// for `docker cp`.
[[nodiscard]] Result<> move_task_files(const std::string& from, const std::string& to);

// Windows services. On Linux these fail, and point to systemd.

// Registers this program, with these arguments, as a service that starts at boot and restarts after a failure.
[[nodiscard]] Result<> register_service(std::vector<std::string> arguments);
[[nodiscard]] Result<> unregister_service();
// Runs `daemon` under the service manager, which stops it as a signal would. The log goes to a file in `data_dir`.
[[nodiscard]] Result<> run_service(const std::string& data_dir, std::function<Result<>()> daemon);

// What `shoal selftest` asks of Windows. On Linux these fail too.

// Such as "Windows 10.0.20348". Under Wine it starts with "Wine".
[[nodiscard]] Result<std::string> describe_windows();
// Fails if the access list of a directory or a pipe admits anyone but SYSTEM and the administrators.
[[nodiscard]] Result<> check_is_for_administrators(const std::string& path);
[[nodiscard]] Result<std::size_t> count_hns_load_balancers();

}  // namespace shoal::app
