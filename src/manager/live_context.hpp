// What the planners get in a real manager: the real clock, real randomness and real keys.
#pragma once

#include "plan/context.hpp"

namespace shoal::manager {

plan::Context live_context();

}  // namespace shoal::manager
