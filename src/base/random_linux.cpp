#include <sys/random.h>

#include "base/error.hpp"
#include "base/random.hpp"

namespace shoal {

// Not std::random_device, with which a static libstdc++ would need glibc 2.36.
std::uint64_t random_number() {
  std::uint64_t number = 0;
  expect(::getentropy(&number, sizeof number) == 0, "the kernel gives random bytes");
  return number;
}

}  // namespace shoal
