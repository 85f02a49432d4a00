#include "base/error.hpp"

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/log.hpp"

namespace shoal {

ErrorKind error_kind_of(int status) {
  using enum ErrorKind;
  for (const ErrorKind kind : {invalid, unauthorized, forbidden, not_found, request_timeout, conflict, too_large,
                               unsupported, unavailable, timed_out}) {
    if (status == static_cast<int>(kind)) return kind;
  }
  return internal;
}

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
