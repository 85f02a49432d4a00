// `shoal selftest`: tries Shoal on this Windows machine, with a daemon and a swarm of its own, and prints a report.
#pragma once

#include "app/daemon.hpp"

namespace shoal::app {

struct SelftestOptions {
  std::string image;
  std::uint16_t port = 80;
};

// Of `daemon`, it uses only the engine and the relay's subnet. Fails if a check does.
Async<Result<>> run_selftest(SelftestOptions options, DaemonOptions daemon);

}  // namespace shoal::app
