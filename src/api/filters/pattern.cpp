#include "api/filters/pattern.hpp"

#include <regex>

namespace shoal::api {

bool is_literal_pattern(std::string_view source) {
  return source.find_first_of("^$\\.*+?()[]{}|") == std::string_view::npos;
}

Result<Pattern> compile_pattern(const std::string& source) {
  // std::regex recurses over its automaton, so the limit on length and the ban on {n,m} bound its use of the stack. The
  // `__polynomial` flag bounds its time.
  constexpr std::size_t max_length = 256;
  if (source.size() > max_length || source.contains('{')) {
    return fail(ErrorKind::invalid, "invalid filter: a pattern may have {} characters at most, and no {{n,m}}",
                max_length);
  }
  if (is_literal_pattern(source)) return [source](const std::string& text) { return text.contains(source); };
  try {
    const std::regex pattern{source, std::regex::ECMAScript | std::regex::nosubs | std::regex_constants::__polynomial};
    return [pattern](const std::string& text) { return std::regex_search(text, pattern); };
  } catch (const std::regex_error&) {
    return [](const std::string& /*text*/) { return false; };
  }
}

}  // namespace shoal::api
