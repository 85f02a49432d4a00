// `shoal top`: CPU, memory and network use.
#pragma once

#include "app/cli/daemon_address.hpp"
#include "model/reports/usage.hpp"

namespace shoal::app {

// With a `height`, the tables share that many lines, and each keeps its busiest rows.
std::string format_usage(const UsageReport& report, std::optional<std::size_t> height);

// On a terminal, and unless it is to print JSON or only `once`, it goes on until it is interrupted.
Async<Result<>> show_top(DaemonAddress daemon, bool json, bool once);

}  // namespace shoal::app
