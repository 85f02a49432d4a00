#include "base/excerpt.hpp"

#include <boost/locale/utf.hpp>
#include <iterator>

#include "base/text.hpp"

namespace shoal {
namespace {

namespace utf = boost::locale::utf;
using Utf8 = utf::utf_traits<char>;

constexpr utf::code_point replacement_character = 0xFFFD;

// The C0 and C1 controls, and Unicode's line and paragraph separators.
bool is_control_character(utf::code_point code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x2028 || code == 0x2029;
}

}  // namespace

std::string one_line_tail(std::string_view text, std::size_t max_bytes) {
  std::string clean;
  for (auto at = text.begin(); at != text.end();) {
    const auto start = at;
    utf::code_point code = Utf8::decode(at, text.end());
    if (code == utf::illegal || code == utf::incomplete) {
      code = replacement_character;
      at = std::next(start);  // The decoder may have consumed the start of a valid character.
    }
    Utf8::encode(is_control_character(code) ? ' ' : code, std::back_inserter(clean));
  }
  std::string line = join(words(clean), " ");
  if (line.size() <= max_bytes) return line;
  std::size_t start = line.size() - max_bytes;
  while (start < line.size() && Utf8::is_trail(line[start])) ++start;
  return "..." + line.substr(start);
}

}  // namespace shoal
