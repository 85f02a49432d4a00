// `shoal import`: moves a Swarm to Shoal, and back.
#pragma once

#include "app/cli/daemon_address.hpp"
#include "model/swarm_import.hpp"

namespace shoal::app {

// An undo that would lose something asks first, unless it is forced.
Async<Result<>> run_import(DaemonAddress daemon, ImportRequest request, bool force);

}  // namespace shoal::app
