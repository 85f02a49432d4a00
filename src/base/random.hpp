// Random numbers from the operating system.
#pragma once

#include <cstdint>

namespace shoal {

std::uint64_t random_number();

}  // namespace shoal
