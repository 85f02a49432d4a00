// Makes a program's output, or a user's text, fit to be quoted in a message.
#pragma once

#include <string>
#include <string_view>

namespace shoal {

// The text as one line of valid UTF-8, without control characters. If that is longer than `max_bytes`, the result is
// "..." and its last `max_bytes`, because a program says last why it failed.
std::string one_line_tail(std::string_view text, std::size_t max_bytes);

// Text that is longer than `max_bytes` keeps only its start and its end, with "..." between them. The cuts may fall
// inside a character.
std::string without_middle(std::string_view text, std::size_t max_bytes);

}  // namespace shoal
