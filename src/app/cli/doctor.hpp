// `shoal doctor`: asks the daemon for a diagnosis, and prints its findings.
#pragma once

#include "app/cli/daemon_address.hpp"
#include "model/finding.hpp"

namespace shoal::app {

// Its subject, cause and remedy, on three lines.
std::string format_finding(const Finding& finding);

// Fails if there is any finding. An unreachable daemon counts as a finding.
Async<Result<>> run_doctor(DaemonAddress daemon, bool json);

}  // namespace shoal::app
