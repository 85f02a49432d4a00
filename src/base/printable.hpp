// Lets fmt print any of our types that has a `to_string` beside it.
#pragma once

#include <fmt/core.h>

#include <concepts>
#include <string>

namespace shoal {

template <class T>
concept Printable = !std::is_arithmetic_v<T> && requires(const T& value) {
  { to_string(value) } -> std::convertible_to<std::string_view>;
};

}  // namespace shoal

template <shoal::Printable T>
struct fmt::formatter<T> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(const T& value, format_context& context) const {
    return fmt::format_to(context.out(), "{}", std::string_view{to_string(value)});
  }
};
