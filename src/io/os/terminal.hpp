// Standard output.
#pragma once

#include <optional>
#include <string_view>

#include "base/error.hpp"

namespace shoal::io {

// The number of its lines, if it is a terminal that takes ANSI escape sequences.
std::optional<std::size_t> terminal_height();

// Writes the bytes as they are, and flushes them.
[[nodiscard]] Result<> write_standard_output(std::string_view bytes);

}  // namespace shoal::io
