// The regular expressions that network filters take. <regex> is slow to compile, and stays behind this header.
#pragma once

#include <functional>

#include "base/error.hpp"

namespace shoal::api {

// Whether the pattern matches anywhere in a text.
using Pattern = std::function<bool(const std::string& text)>;

// Whether the source is plain text, which is cheap to search for.
bool is_literal_pattern(std::string_view source);

// As in the engine, a malformed pattern matches nothing. One that could stall the daemon is refused.
[[nodiscard]] Result<Pattern> compile_pattern(const std::string& source);

}  // namespace shoal::api
