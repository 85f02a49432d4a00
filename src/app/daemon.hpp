// `shoal daemon`: wires the parts together, and runs them until it is told to stop.
#pragma once

#include <string>

#include "app/platform.hpp"
#include "app/remote_api.hpp"

namespace shoal::app {

struct DaemonOptions {
  std::string data_dir = defaults().data_dir;
  std::string socket = defaults().socket;
  std::string engine = defaults().engine;
  std::string data_plane = defaults().data_plane;
  std::string relay_subnet;  // Empty for the default.
  std::string metrics_address;
  RemoteOptions remote;
};

// Containers, routes and DNS keep working after this returns.
Async<Result<>> run_daemon(DaemonOptions options);

}  // namespace shoal::app
