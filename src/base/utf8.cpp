#include "base/utf8.hpp"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <string_view>

namespace shoal {
namespace {

// The length of the longest prefix that is valid.
std::size_t valid_utf8_length(std::string_view text) {
  namespace utf = boost::locale::utf;
  const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
  auto at = text.begin();
  while (true) {
    const auto start = std::find_if_not(at, text.end(), is_ascii);
    at = start;
    const utf::code_point code = utf::utf_traits<char>::decode(at, text.end());  // Incomplete at the end of the text.
    if (code == utf::illegal || code == utf::incomplete) return static_cast<std::size_t>(start - text.begin());
  }
}

}  // namespace

std::string to_valid_utf8(std::string text) {
  std::string_view rest = text;
  std::size_t valid = valid_utf8_length(rest);
  if (valid == rest.size()) return text;
  std::string repaired;
  for (; valid < rest.size(); valid = valid_utf8_length(rest)) {
    repaired.append(rest.substr(0, valid)).append("\xEF\xBF\xBD");
    rest.remove_prefix(valid + 1);
  }
  repaired.append(rest);
  return repaired;
}

}  // namespace shoal
