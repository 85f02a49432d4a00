// Small operations on ASCII text.
#pragma once

#include <charconv>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shoal {

std::string to_lower(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
std::string_view trim(std::string_view text);
// Some editors put one at the start of a UTF-8 file.
std::string_view without_byte_order_mark(std::string_view text);

// Every piece, empty ones too. The pieces point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);

// The words between runs of white space. They point into `text`.
std::vector<std::string_view> words(std::string_view text);

// The items of a list that a person has written: what is between commas or white space. They point into `text`.
std::vector<std::string_view> list_items(std::string_view text);

// The text on each side of the first separator, as in Go's strings.Cut. `after` is absent if there is no separator.
struct Cut {
  std::string_view before;
  std::optional<std::string_view> after;
};
Cut cut(std::string_view text, char separator);

// "1 node", "3 nodes".
std::string counted(std::integral auto count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

template <class Range>
std::string join(const Range& pieces, std::string_view separator) {
  std::string joined;
  std::string_view glue;
  for (const auto& piece : pieces) {
    joined.append(glue).append(piece);
    glue = separator;
  }
  return joined;
}

// A decimal number that fills the whole text and fits in T.
template <std::integral T>
std::optional<T> parse_integer(std::string_view text) {
  T value{};
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

}  // namespace shoal
