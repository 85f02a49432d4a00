// `shoal settings`: the cluster's settings for which Docker has no command.
#pragma once

#include <vector>

#include "app/cli/daemon_address.hpp"

namespace shoal::app {

// Prints one setting's value; or with no name, each as NAME=VALUE.
Async<Result<>> get_settings(DaemonAddress daemon, std::string name);

// Each assignment is NAME=VALUE. All take effect, or none does.
Async<Result<>> set_settings(DaemonAddress daemon, std::vector<std::string> assignments);

}  // namespace shoal::app
