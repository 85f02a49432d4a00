// Base64 and base 36 encodings of binary data.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace shoal {

// Binary data. JSON carries it as base64.
struct Bytes {
  std::string data;

  bool empty() const { return data.empty(); }
  bool operator==(const Bytes&) const = default;
};

std::string to_base64(std::string_view bytes);

// Takes the standard and the URL-safe alphabet, with or without padding.
std::optional<std::string> from_base64(std::string_view text);

// The low `digits` digits of a big-endian number, padded with zeros.
std::string to_base36(std::string_view bytes, std::size_t digits);

}  // namespace shoal
