// `shoal drain`.
#pragma once

#include "app/cli/daemon_address.hpp"

namespace shoal::app {

struct DrainOptions {
  std::string node;
  bool is_dry_run = false;
  std::optional<std::string> timeout;  // As the user typed it. The node stays drained when it passes.
};

// Says what will become of each task, drains the node, and returns when no task is left on it.
Async<Result<>> drain_node(DaemonAddress daemon, DrainOptions options);

}  // namespace shoal::app
