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
  std::string data_folder;
  std::string socket;
  std::string engine;
  std::string data_plane;
};

const Defaults& defaults();

// Tells systemd, if that started the daemon, that the engine may now start.
void announce_readiness();

// Windows services. On Linux these fail, and point to systemd.

// It starts at boot, and again after a failure, as this program with these arguments.
[[nodiscard]] Result<> register_service(std::vector<std::string> arguments);
[[nodiscard]] Result<> unregister_service();
// Runs `daemon` under the service manager, which stops it as a signal would. The log goes to a file in that folder.
[[nodiscard]] Result<> run_service(const std::string& data_folder, std::function<Result<>()> daemon);

}  // namespace shoal::app
