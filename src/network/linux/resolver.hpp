// The daemon's hold on the resolver, a process of its own that goes on answering while the daemon is down.
//
// The resolver has a local socket. To each caller it says which program it is and which router it serves, and it ends
// when a caller writes anything. So a daemon can adopt one, and a new one can relieve one that an upgrade has left
// behind: both answer for a moment, so no lookup is refused.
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
