// `shoal daemon`: wires the parts together, and runs them until it is told to stop.
#pragma once

#include <string>

#include "app/platform.hpp"
#include "app/remote_api.hpp"
#include "engine/client.hpp"

namespace shoal::app {

struct DaemonOptions {
  std::string data_dir = defaults().data_dir;
  std::string socket = defaults().socket;
  std::string engine = defaults().engine;
  std::string data_plane = defaults().data_plane;
  std::string relay_subnet;  // Empty for the default.
  std::string fast_path;     // The name of a FastPathMode. Empty for the default.
  std::string metrics_address;
  RemoteOptions remote;
};

// The client for Shoal's own calls to the engine. Unlike a request that is passed on, these never start the engine.
[[nodiscard]] Result<engine::Client> own_engine_client(const DaemonOptions& options);

// Containers, routes and DNS keep working after this returns.
Async<Result<>> run_daemon(DaemonOptions options);

}  // namespace shoal::app
