// One seed's story: a storm of changes and faults, the calm after it, one drill, and the removal of everything.
#pragma once

#include <string>

#include "io/async/async.hpp"

namespace shoal::simulation {

// A broken invariant ends the process. `scratch` is a folder in memory.
Async<> run_trial(std::string scratch);

}  // namespace shoal::simulation
