#include "base/error.hpp"

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/log.hpp"

namespace shoal {

Failure fail_errno(std::string_view what) {
  const std::error_code code{errno, std::generic_category()};
  return fail(ErrorKind::internal, "{}: {}", what, code.message());
}

void expect(bool holds, std::string_view invariant) {
  if (holds) return;
  log::error("broken invariant: {}", invariant);
  std::abort();
}

}  // namespace shoal
