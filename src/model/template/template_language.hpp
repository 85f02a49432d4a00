// An interpreter for Go's text/template, without its variables, loops and definitions, which it refuses by name.
// It has fields, literals, pipelines, parentheses, comments, trimming, `if`, `with` and `else`, and the functions
// and, or, not, eq, ne, len, index, join, print and printf. Nesting and output are bounded.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace shoal {

struct TemplateData {
  std::map<std::string, std::string> fields;  // By path, such as ".Task.ID".
  std::map<std::string, const std::map<std::string, std::string>*> maps;
  std::map<std::string, std::function<Result<std::string>(const std::string&)>> functions;
};

[[nodiscard]] Result<std::string> render_template(std::string_view text, const TemplateData& data);

}  // namespace shoal
