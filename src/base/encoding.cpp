#include "base/encoding.hpp"

#include <cstdint>
#include <vector>

namespace shoal {
namespace {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr std::string_view base36_digits = "0123456789abcdefghijklmnopqrstuvwxyz";

std::size_t base64_value(char digit) {
  if (digit == '-') return base64_digits.find('+');
  if (digit == '_') return base64_digits.find('/');
  return base64_digits.find(digit);
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text;
  std::uint32_t window = 0;
  int bits = 0;
  for (const char byte : bytes) {
    window = window << 8 | static_cast<std::uint8_t>(byte);
    for (bits += 8; bits >= 6; bits -= 6) text.push_back(base64_digits[window >> (bits - 6) & 63]);
  }
  if (bits > 0) text.push_back(base64_digits[window << (6 - bits) & 63]);
  while (text.size() % 4 != 0) text.push_back('=');
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  while (text.ends_with('=')) text.remove_suffix(1);
  if (text.size() % 4 == 1) return std::nullopt;
  std::string bytes;
  std::size_t window = 0;
  int bits = 0;
  for (const char digit : text) {
    const std::size_t value = base64_value(digit);
    if (value == std::string_view::npos) return std::nullopt;
    window = window << 6 | value;
    for (bits += 6; bits >= 8; bits -= 8) bytes.push_back(static_cast<char>(window >> (bits - 8)));
  }
  return bytes;
}

std::string to_base36(std::string_view bytes, std::size_t digits) {
  std::vector<std::uint8_t> number(bytes.begin(), bytes.end());
  std::string text(digits, '0');
  while (digits > 0) {
    unsigned remainder = 0;
    for (std::uint8_t& byte : number) {
      const unsigned dividend = remainder << 8 | byte;
      byte = static_cast<std::uint8_t>(dividend / 36);
      remainder = dividend % 36;
    }
    text[--digits] = base36_digits[remainder];
  }
  return text;
}

}  // namespace shoal
