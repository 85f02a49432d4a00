#include "app/host/service_flags.hpp"

#include "base/text.hpp"

namespace shoal::app {
namespace {

// A value that starts with a quote runs to the next such quote, and any other to the end of its line. A backslash
// continues a line.
std::string read_assigned_value(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  const bool is_quoted = text.starts_with('"') || text.starts_with('\'');
  const char end = is_quoted ? text.front() : '\n';
  std::string value;
  for (std::size_t at = is_quoted ? 1 : 0; at < text.size() && text[at] != end; ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    value += text[at] == '\n' || text[at] == '\r' ? ' ' : text[at];
  }
  return std::string{trim(value)};
}

}  // namespace

std::string service_flags_in(std::string_view environment_file) {
  std::string flags;
  for (const std::string_view line : split(environment_file, '\n')) {
    const auto [name, value] = cut(line, '=');
    if (value && trim(name) == "SHOAL_FLAGS")
      flags = read_assigned_value(
          environment_file.substr(static_cast<std::size_t>(value->data() - environment_file.data())));
  }
  return flags;
}

}  // namespace shoal::app
