#include "base/excerpt.hpp"

#include <boost/locale/utf.hpp>
#include <iterator>

#include "base/text.hpp"
#include "base/utf8.hpp"

namespace shoal {
namespace {

namespace utf = boost::locale::utf;
using Utf8 = utf::utf_traits<char>;

// The C0 and C1 controls, and Unicode's line and paragraph separators.
bool is_control_character(utf::code_point code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x2028 || code == 0x2029;
}

}  // namespace

std::string one_line_tail(std::string_view text, std::size_t max_bytes) {
  const std::string valid = to_valid_utf8(std::string{text});
  std::string clean;
  for (auto at = valid.begin(); at != valid.end();) {
    const utf::code_point code = Utf8::decode_valid(at);
    Utf8::encode(is_control_character(code) ? ' ' : code, std::back_inserter(clean));
  }
  std::string line = join(words(clean), " ");
  if (line.size() <= max_bytes) return line;
  std::size_t start = line.size() - max_bytes;
  while (start < line.size() && Utf8::is_trail(line[start])) ++start;
  return "..." + line.substr(start);
}

std::string without_middle(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string{text};
  return std::string{text.substr(0, max_bytes / 2)}.append("...").append(text.substr(text.size() - max_bytes / 2));
}

}  // namespace shoal
