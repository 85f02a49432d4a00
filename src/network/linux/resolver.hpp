// Supervises the resolver, a separate process that keeps answering DNS queries while the daemon is down.
//
// A daemon adopts a resolver whose instance ID matches its own. After an upgrade, the new resolver shares the DNS ports
// and then stops the old one, so no query is refused.
#pragma once

#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "network/linux/resolver_control.hpp"

namespace shoal::network {

class Resolver {
 public:
  // `on_exit` is called when the process ends by itself.
  Resolver(Dirs dirs, std::function<void()> on_exit);

  // These two must not overlap. For the first, the router must exist.
  Async<Result<>> keep_running();
  Async<Result<>> stop();

  bool is_running() const { return is_running_; }

  // Has the resolver serve exactly the containers that have links in the router. Returns what is wrong, by the path of
  // each container's network namespace. It waits for a resolver that is being started.
  Async<Result<Labels>> sync_containers(Duration timeout);

 private:
  Async<Result<>> adopt_or_start();
  Async<Result<Labels>> sync_until_answered();
  Async<Result<Labels>> request_sync();

  Dirs dirs_;
  std::string program_;  // Read early: once an upgrade has replaced the file, the process no longer knows its path.
  std::function<void()> on_exit_;
  bool is_running_ = false;
  std::string instance_;  // The ID of the resolver that was last adopted.
  io::Semaphore sync_mutex_{1};
  io::Job watch_;
};

}  // namespace shoal::network
