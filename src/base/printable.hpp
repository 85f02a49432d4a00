// Lets fmt print any of our types that has a `to_string` beside it.
#pragma once

#include <fmt/core.h>

#include <concepts>
#include <string>

namespace shoal {

// fmt has a `to_string` for every type, which would make its own string_view printable twice.
template <class T>
concept Printable = !std::is_arithmetic_v<T> && !std::same_as<T, fmt::string_view> && requires(const T& value) {
  { to_string(value) } -> std::convertible_to<std::string_view>;
};

// Outside of fmt's namespace, so that it does not find that `to_string`.
template <Printable T>
decltype(auto) printed_form(const T& value) {
  return to_string(value);
}

}  // namespace shoal

template <shoal::Printable T>
struct fmt::formatter<T> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(const T& value, format_context& context) const {
    return fmt::format_to(context.out(), "{}", std::string_view{shoal::printed_form(value)});
  }
};
