// Waits for services to run as their specs ask, and for jobs to complete.
#pragma once

#include <set>

#include "app/cli/daemon_address.hpp"
#include "base/time.hpp"
#include "io/async/job.hpp"

namespace shoal::app {

struct WaitOptions {
  bool detaches = false;
  std::optional<std::string> timeout;
};

// The longest wait, which is `Duration::max()` without a timeout.
[[nodiscard]] Result<Duration> wait_limit_of(const WaitOptions& options);

// Ends a call to a daemon that has stopped answering, shortly after the wait's limit.
template <class T>
Async<Result<T>> within_limit(Instant began, Duration limit, Async<Result<T>> call) {
  if (limit == Duration::max()) return call;
  const auto left = std::chrono::ceil<std::chrono::seconds>(limit - (io::now() - began));
  return io::with_timeout(std::max<Duration>(left, 0s) + 5s, "the time is up, and the daemon's answer",
                          std::move(call));
}

// Prints each service's progress. Fails once one of them has, with the last lines of its failed task's log. Without
// `services`, it waits for all of the stack's.
Async<Result<>> await_stack(DaemonAddress daemon, std::string stack, std::set<std::string> services, Duration limit);

// `shoal job run`.
Async<Result<>> run_job(DaemonAddress daemon, std::string job, WaitOptions options);

}  // namespace shoal::app
