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

// What the templates that share it may use together.
struct TemplateBudget {
  std::size_t max_output = std::size_t{4} << 20;
  std::size_t output = 0;
  std::size_t work = 0;  // The bytes that pipelines have handled. It may reach a multiple of `max_output`.
};

[[nodiscard]] Result<std::string> render_template(std::string_view text, const TemplateData& data,
                                                  TemplateBudget& budget);

}  // namespace shoal
