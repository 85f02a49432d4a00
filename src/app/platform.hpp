// What differs in how the daemon is set up and run on each system.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace shoal::app {

#ifdef _WIN32
inline constexpr bool is_windows = true;
#else
inline constexpr bool is_windows = false;
#endif

struct Defaults {
  std::string data_dir;
  std::string socket;
  std::string engine;
  std::string data_plane;
};

const Defaults& defaults();

// Tells systemd, if that started the daemon, that the engine may now start.
void announce_readiness();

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

}  // namespace shoal::app
