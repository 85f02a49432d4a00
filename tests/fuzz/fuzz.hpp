// Each fuzz target defines `fuzz`, which must not crash, trip a sanitizer or break an `expect` on any input.
#pragma once

#include <string_view>

#include "base/error.hpp"

namespace shoal {

void fuzz(std::string_view input);

}  // namespace shoal
