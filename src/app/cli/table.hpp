// Text for a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace shoal::app {

// Replaces control characters with spaces. Text from containers and other nodes must not drive the terminal.
std::string without_control_characters(std::string text);

// Aligned columns, one line for each row. The first row is the heading, and all rows are as long as it is.
std::string format_table(const std::vector<std::vector<std::string>>& rows);

enum class Colour { none, green, yellow, red, bold };

// Unchanged unless standard output is a terminal and NO_COLOR is not set.
std::string coloured(Colour colour, std::string_view text);

// As `format_table`, with a bold heading and one colour for each further row.
std::string format_table(const std::vector<std::vector<std::string>>& rows, const std::vector<Colour>& colours);

// Such as "512 B" or "1.5 GiB".
std::string format_bytes(std::uint64_t bytes);

inline std::string or_dash(std::string text) { return text.empty() ? "-" : std::move(text); }

}  // namespace shoal::app
