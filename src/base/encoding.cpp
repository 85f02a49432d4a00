#include "base/encoding.hpp"

#include <array>
#include <cstdint>
#include <vector>

namespace shoal {
namespace {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr std::string_view base36_digits = "0123456789abcdefghijklmnopqrstuvwxyz";

constexpr std::uint8_t not_base64 = 0xff;

constexpr auto base64_values = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(not_base64);
  std::uint8_t value = 0;
  for (const char digit : base64_digits) values[static_cast<std::uint8_t>(digit)] = value++;
  values['-'] = values['+'];
  values['_'] = values['/'];
  return values;
}();

}  // namespace

// Every commit to etcd is encoded on the control thread, so both base64 functions allocate their output only once.
std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  const char* digits = base64_digits.data();
  char* out = text.data();
  std::uint32_t window = 0;
  int bits = 0;
  for (const char byte : bytes) {
    window = window << 8 | static_cast<std::uint8_t>(byte);
    for (bits += 8; bits >= 6; bits -= 6) *out++ = digits[window >> (bits - 6) & 63];
  }
  if (bits > 0) *out = digits[window << (6 - bits) & 63];
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  while (text.ends_with('=')) text.remove_suffix(1);
  if (text.size() % 4 == 1) return std::nullopt;
  std::string bytes(text.size() * 3 / 4, '\0');
  const std::uint8_t* values = base64_values.data();
  char* out = bytes.data();
  std::uint32_t window = 0;
  int bits = 0;
  for (const char digit : text) {
    const std::uint8_t value = values[static_cast<std::uint8_t>(digit)];
    if (value == not_base64) return std::nullopt;
    window = window << 6 | value;
    for (bits += 6; bits >= 8; bits -= 8) *out++ = static_cast<char>(window >> (bits - 8));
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
