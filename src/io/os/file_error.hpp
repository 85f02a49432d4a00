// For src/io's .cpp files only.
#pragma once

#include <cerrno>
#include <system_error>

#include "base/error.hpp"

namespace shoal::io {

[[nodiscard]] inline Failure fail_file(std::string_view doing, const std::string& path,
                                       std::error_code error = {errno, std::generic_category()}) {
  const bool missing = error == std::errc::no_such_file_or_directory;
  return fail(missing ? ErrorKind::not_found : ErrorKind::internal, "{} {}: {}", doing, path, error.message());
}

}  // namespace shoal::io
