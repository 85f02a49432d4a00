#include <random>

#include "base/random.hpp"

namespace shoal {

std::uint64_t random_number() {
  thread_local std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>{}(source);
}

}  // namespace shoal
