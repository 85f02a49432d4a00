// `shoal rebalance`.
#pragma once

#include "app/cli/rollout.hpp"

namespace shoal::app {

struct RebalanceOptions {
  std::vector<std::string> services;  // Empty for all.
  bool is_dry_run = false;
  WaitOptions wait;
};

Async<Result<>> rebalance_services(DaemonAddress daemon, RebalanceOptions options);

}  // namespace shoal::app
