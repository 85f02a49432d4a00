// Object IDs. Each kind has its own type, so passing a node's ID for a task's does not compile.
#pragma once

#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <cstring>
#include <string>
#include <variant>

#include "base/printable.hpp"

namespace shoal {

// A string that is stored inline if it is no longer than an ID. A std::string would put an ID on the heap, which makes
// each copy an allocation, and each step through an index two cache misses.
class IdText {
 public:
  IdText() = default;
  IdText(std::string_view text);
  IdText(const std::string& text) : IdText(std::string_view{text}) {}
  IdText(const char* text) : IdText(std::string_view{text}) {}

  std::string_view view() const {
    const Short* held = std::get_if<Short>(&text_);
    return held != nullptr ? std::string_view{held->chars.data(), held->size} : *std::get_if<std::string>(&text_);
  }
  bool operator==(const IdText& other) const { return view() == other.view(); }
  // The order is that of the texts. Each step through an index makes this comparison, and IDs are random, so their
  // first eight bytes nearly always decide it.
  std::strong_ordering operator<=>(const IdText& other) const {
    const Short* own = std::get_if<Short>(&text_);
    const Short* others = std::get_if<Short>(&other.text_);
    if (own == nullptr || others == nullptr || own->prefix() == others->prefix()) return compare_whole(other);
    return own->prefix() <=> others->prefix();
  }

 private:
  struct Short {
    std::array<char, 31> chars;  // Padded with zeros.
    unsigned char size;

    std::uint64_t prefix() const {
      static_assert(std::endian::native == std::endian::little);
      std::uint64_t bytes = 0;
      std::memcpy(&bytes, chars.data(), sizeof bytes);
      return std::byteswap(bytes);
    }
  };

  std::strong_ordering compare_whole(const IdText& other) const;

  std::variant<Short, std::string> text_{Short{}};
};

template <class Tag>
struct Id {
  IdText text;

  bool empty() const { return text.view().empty(); }
  auto operator<=>(const Id&) const = default;
};

template <class Tag>
std::string to_string(const Id<Tag>& id) {
  return std::string{id.text.view()};
}

inline constexpr std::size_t id_length = 25;
inline constexpr std::size_t short_id_length = 12;  // The length of a container's ID as Docker shows it.

// 128 random bits in Docker's form: 25 digits of lower-case base 36.
std::string random_id();

}  // namespace shoal
