// What `shoal selftest` tries. Each check begins with a swarm that has no services.
#pragma once

#include <span>

#include "app/daemon.hpp"
#include "app/selftest/test_swarm.hpp"

namespace shoal::app {

struct TestSubject {
  TestSwarm swarm;
  DaemonOptions daemon;
  Cidr subnet;  // The relay's.
};

enum class Need {
  ordinary,
  essential,  // The later checks would only fail slowly without it.
  optional,   // Failing as `unsupported` only says that this machine lacks what it needs.
};

struct Check {
  std::string_view title;
  Async<Result<>> (*run)(const TestSubject&);
  std::string_view wine_lacks;  // If set, what keeps it from meaning anything under Wine.
  Need need = Need::ordinary;
};

// The first makes the swarm, and the last leaves it.
std::span<const Check> selftest_checks();

}  // namespace shoal::app
