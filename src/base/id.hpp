// Object IDs. Each kind has its own type, so passing a node's ID for a task's does not compile.
#pragma once

#include <compare>
#include <string>

#include "base/printable.hpp"

namespace shoal {

template <class Tag>
struct Id {
  std::string text;

  bool empty() const { return text.empty(); }
  auto operator<=>(const Id&) const = default;
};

template <class Tag>
const std::string& to_string(const Id<Tag>& id) {
  return id.text;
}

inline constexpr std::size_t id_length = 25;
inline constexpr std::size_t short_id_length = 12;  // Of a container, as Docker shows it.

// 128 random bits in Docker's form: 25 digits of lower-case base 36.
std::string random_id();

}  // namespace shoal
