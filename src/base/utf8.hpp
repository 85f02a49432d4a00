// Makes text from any source fit for formats that demand UTF-8, such as JSON.
#pragma once

#include <string>

namespace shoal {

// Replaces each byte that is not part of a valid character with U+FFFD, as Go's JSON package does. No ASCII character
// is touched, so this can be applied to a whole JSON text.
std::string to_valid_utf8(std::string text);

}  // namespace shoal
