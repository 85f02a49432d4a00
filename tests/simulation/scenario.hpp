// The scenario of one seed: random changes and faults, convergence, one targeted failure, and the removal of
// everything.
#pragma once

#include <string>

#include "io/async/async.hpp"

namespace shoal::simulation {

// A broken invariant ends the process. `scratch` is a directory in memory.
Async<> run_scenario(std::string scratch);

}  // namespace shoal::simulation
