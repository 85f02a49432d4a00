// Measures work by counting, so that a test of how it grows does not depend on the machine's speed or load.
#pragma once

#include <cstdint>
#include <functional>

namespace shoal {

// How often `work` allocates memory, or steps through a std::map or std::set, on this thread. Every search or copy of
// a table does one or the other for each entry. The test program must be declared with `shoal_count_steps`.
std::uint64_t count_steps(const std::function<void()>& work);

}  // namespace shoal
