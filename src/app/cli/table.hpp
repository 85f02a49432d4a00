// Text for a terminal.
#pragma once

#include <string>
#include <vector>

namespace shoal::app {

// Replaces control characters with spaces. Text from containers and other nodes must not drive the terminal.
std::string without_control_characters(std::string text);

// Aligned columns, one line for each row. The first row is the heading, and all rows are as long as it is.
std::string format_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace shoal::app
