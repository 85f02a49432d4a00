#include "io/os/environment.hpp"

#include <cstdlib>

#include "base/text.hpp"

namespace shoal::io {

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): no thread changes the environment.
  return value != nullptr ? std::string{trim(value)} : "";
}

}  // namespace shoal::io
