// Working with systemd, on the hosts that run it.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"

namespace shoal::io {

bool is_systemd_running();

// Runs systemctl to its end, and returns what it printed, without the last line end.
[[nodiscard]] Result<std::string> systemctl(std::vector<std::string> arguments);

// The command that runs `command` in a scope of its own, so that it is no part of the daemon's service and can outlive
// that. A shutdown stops the scope after the engine and the daemon. Without systemd, this is `command` itself.
std::vector<std::string> in_own_scope(std::string_view name, std::vector<std::string> command);

}  // namespace shoal::io
