// Has the stock `docker stack deploy` convert a stack file, by pointing it at an endpoint that only records.
//
// The endpoint passes the CLI's reads on to the daemon. It answers each write as if it had succeeded, and keeps its
// body.
#pragma once

#include <set>

#include "app/cli/daemon_address.hpp"
#include "model/command.hpp"

namespace shoal::app {

struct RecordingOptions {
  std::string stack;
  std::string stack_file;
  std::vector<std::string> flags;      // For `docker stack deploy`.
  std::set<std::string> local_images;  // No registry is asked about these.
};

// Nothing in the cluster changes.
Async<Result<DeployStack>> record_deploy(DaemonAddress daemon, RecordingOptions options);

}  // namespace shoal::app
