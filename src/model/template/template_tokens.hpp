// Cuts a Go template into its text and the tokens of its actions.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace shoal {

struct TemplateToken {
  enum class Kind { word, string, pipe, open, close };
  Kind kind = Kind::word;
  std::string text;  // For a string, its value without the quotes.
};

// Text to copy, and the action after it. A comment, and the end of the template, have no tokens.
struct TemplatePiece {
  std::string_view text;
  std::vector<TemplateToken> action;
};

[[nodiscard]] Result<std::vector<TemplatePiece>> scan_template(std::string_view text);

}  // namespace shoal
