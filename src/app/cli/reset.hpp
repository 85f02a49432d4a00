// `shoal reset`: removes all that Shoal has made on a node whose daemon is stopped. Of the node's state it reads only
// which data plane was in use, so it works on a damaged data directory too.
#pragma once

#include "app/daemon.hpp"

namespace shoal::app {

Async<Result<>> run_reset(DaemonOptions options, bool force);

}  // namespace shoal::app
