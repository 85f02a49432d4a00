#include "api/filters/pattern.hpp"

#include <regex>

namespace shoal::api {

Result<Pattern> compile_pattern(const std::string& source) {
  // The library recurses over the automaton, so these two rules bound the stack. `__polynomial` bounds the time.
  constexpr std::size_t longest = 256;
  if (source.size() > longest || source.contains('{')) {
    return fail(ErrorKind::invalid, "invalid filter: a pattern may have {} characters at most, and no {{n,m}}",
                longest);
  }
  try {
    const std::regex pattern{source, std::regex::ECMAScript | std::regex::nosubs | std::regex_constants::__polynomial};
    return [pattern](const std::string& text) { return std::regex_search(text, pattern); };
  } catch (const std::regex_error&) {
    return [](const std::string& /*text*/) { return false; };
  }
}

}  // namespace shoal::api
