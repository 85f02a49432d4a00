// Supervises the resolver, a separate process that keeps answering DNS queries while the daemon is down.
//
// The resolver has a control socket. It sends each connection an ID of its executable and its router, and exits when it
// receives anything. A daemon adopts a resolver whose ID matches. After an upgrade, the new resolver shares the DNS
// port and then stops the old one, so no query is refused.
#pragma once

#include "io/async/job.hpp"
#include "io/net/stream.hpp"
#include "network/data_plane.hpp"

namespace shoal::network {

inline std::string router_path(const Dirs& dirs) { return dirs.run + "/router"; }

// One call at a time.
class Resolver {
 public:
  // `on_exit` is called when the process ends by itself.
  Resolver(Dirs dirs, std::function<void()> on_exit);

  // The router must exist.
  Async<Result<>> keep_running();
  Async<Result<>> stop();

 private:
  Async<Result<>> adopt_or_start();

  Dirs dirs_;
  std::string program_;  // Read early: once an upgrade has replaced the file, the process no longer knows its path.
  std::function<void()> on_exit_;
  bool is_running_ = false;
  io::Job watch_;
};

}  // namespace shoal::network
