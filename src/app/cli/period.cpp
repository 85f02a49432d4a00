#include "app/cli/period.hpp"

#include "base/text.hpp"

namespace shoal::app {

Result<Duration> parse_period(std::string_view flag, std::string_view text) {
  const std::string clean = to_lower(join(words(text), ""));
  const auto [days, rest] = cut(clean, 'd');
  const auto day_count = rest ? parse_integer<std::uint16_t>(days) : 0;
  const auto remainder = rest == "" ? Duration{} : parse_duration(rest.value_or(clean));
  if (day_count && remainder) return std::chrono::days{*day_count} + *remainder;
  return fail(ErrorKind::invalid, "{} cannot be \"{}\"; write a duration such as 90m, 12h or 30d", flag, text);
}

Result<Timestamp> parse_past_time(std::string_view flag, std::string_view text, Timestamp now) {
  // A smaller number is more likely a duration without its unit than a Unix time.
  constexpr std::uint32_t earliest_unix_time = 1'000'000'000;
  const auto seconds = parse_integer<std::uint32_t>(trim(text));
  if (seconds == 0U || seconds >= earliest_unix_time) return Timestamp{std::chrono::seconds{*seconds}};
  if (const auto period = parse_period(flag, text)) return now - *period;
  std::string time{trim(text)};
  for (char& c : time) {
    if (c == ' ' || c == 't') c = 'T';
    if (c == 'z') c = 'Z';
  }
  if (const auto parsed = parse_timestamp(time.contains('T') ? time : time + "T00:00:00Z")) return *parsed;
  return fail(
      ErrorKind::invalid,
      "{} cannot be \"{}\"; write a duration such as 2h or 7d, a date such as 2026-05-31, or a time with its zone such "
      "as 2026-05-31T14:00:00Z",
      flag, text);
}

}  // namespace shoal::app
