// `shoal reset`: removes all that Shoal has made on a node whose daemon is stopped. It reads none of the node's state
// but which data plane it has, so it works on a damaged data folder too.
#pragma once

#include "app/daemon.hpp"

namespace shoal::app {

Async<Result<>> run_reset(DaemonOptions options, bool force);

}  // namespace shoal::app
