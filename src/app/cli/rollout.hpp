// Waits for services to run as their specs ask, and for jobs to complete.
#pragma once

#include <set>

#include "app/cli/daemon_address.hpp"
#include "base/time.hpp"

namespace shoal::app {

struct WaitOptions {
  bool detaches = false;
  std::optional<std::string> timeout;
};

// The longest wait, which is `Duration::max()` without a timeout.
[[nodiscard]] Result<Duration> wait_limit_of(const WaitOptions& options);

// Prints each service's progress. Fails once one of them has, with the last lines of its failed task's log. Without
// `services`, it waits for all of the stack's.
Async<Result<>> await_stack(DaemonAddress daemon, std::string stack, std::set<std::string> services, Duration limit);

// `shoal job run`.
Async<Result<>> run_job(DaemonAddress daemon, std::string job, WaitOptions options);

}  // namespace shoal::app
