// Enums with names. An enum counts from zero and has a `names` function beside it that lists them in order:
//
//   enum class Role { worker, manager };
//   constexpr auto names(Role) { return std::array{"worker", "manager"}; }
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <type_traits>

#include "base/printable.hpp"

namespace shoal {

template <class E>
concept NamedEnum = std::is_enum_v<E> && requires(E value) { names(value); };

template <NamedEnum E>
constexpr std::string_view to_string(E value) {
  return names(value).at(static_cast<std::size_t>(value));
}

template <NamedEnum E>
constexpr std::optional<E> parse_enum(std::string_view text) {
  constexpr auto all = names(E{});
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (text == all[i]) return static_cast<E>(i);
  }
  return std::nullopt;
}

}  // namespace shoal
