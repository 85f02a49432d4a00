// `shoal daemon`: wires the parts together, and runs them until it is told to stop.
#pragma once

#include <string>

#include "app/remote_api.hpp"

namespace shoal::app {

struct DaemonOptions {
  std::string data_folder = "/var/lib/shoal";
  std::string socket = "/run/shoal/shoal.sock";
  std::string engine = "unix:///var/run/docker.sock";
  RemoteOptions remote;
};

// Containers, routes and names stay as they are when it returns.
Async<Result<>> run_daemon(DaemonOptions options);

}  // namespace shoal::app
