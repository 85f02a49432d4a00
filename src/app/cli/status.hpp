// `shoal status`: the cluster on one screen.
#pragma once

#include "app/cli/daemon_address.hpp"
#include "model/reports/status.hpp"

namespace shoal::app {

// Each section is cut short, and keeps the entries that need attention.
std::string format_status(ClusterStatus status);

Async<Result<>> show_status(DaemonAddress daemon, bool json);

}  // namespace shoal::app
