#include "base/time.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace shoal {
namespace {

namespace chrono = std::chrono;

// Whether `text` has a digit wherever `shape` has a '0', and the same character elsewhere.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape,
                            [](char c, char wanted) { return wanted == '0' ? c >= '0' && c <= '9' : c == wanted; });
}

int number_at(std::string_view text, std::size_t at, std::size_t digits = 2) {
  return parse_integer<int>(text.substr(at, digits)).value_or(0);
}

std::optional<chrono::minutes> parse_offset(std::string_view zone) {
  if (zone == "Z") return 0min;
  if (!has_shape(zone, "+00:00") && !has_shape(zone, "-00:00")) return std::nullopt;
  const chrono::minutes offset = chrono::hours{number_at(zone, 1)} + chrono::minutes{number_at(zone, 4)};
  return zone.front() == '-' ? -offset : offset;
}

// Consumes ".123" from the front of `rest`, if it is there.
Duration take_fraction(std::string_view& rest) {
  if (!rest.starts_with('.')) return {};
  const std::size_t end = std::min(rest.find_first_not_of("0123456789", 1), rest.size());
  std::string digits{rest.substr(1, end - 1)};
  digits.resize(9, '0');
  rest.remove_prefix(end);
  return Duration{number_at(digits, 0, 9)};
}

}  // namespace

std::string format_timestamp(Timestamp time) {
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date{midnight};
  const chrono::hh_mm_ss clock{time - midnight};
  // Formatting timestamps dominates the cost of listing tasks, and fmt pads slowly, so the digits are written by hand.
  std::string text = "0000-00-00T00:00:00.000000000Z";
  const auto put_before = [&text](std::size_t end, auto number) {
    for (; number > 0; number /= 10) text[--end] = static_cast<char>('0' + (number % 10));
  };
  put_before(4, int{date.year()});
  put_before(7, unsigned{date.month()});
  put_before(10, unsigned{date.day()});
  put_before(13, clock.hours().count());
  put_before(16, clock.minutes().count());
  put_before(19, clock.seconds().count());
  put_before(29, clock.subseconds().count());
  return text;
}

std::string format_to_second(Timestamp time) { return std::string{cut(format_timestamp(time), '.').before} + "Z"; }

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  constexpr std::string_view shape = "0000-00-00T00:00:00";
  if (!has_shape(text.substr(0, shape.size()), shape)) return std::nullopt;
  std::string_view rest = text.substr(shape.size());
  const Duration fraction = take_fraction(rest);
  const auto offset = parse_offset(rest);
  const chrono::year_month_day date = chrono::year{number_at(text, 0, 4)} / number_at(text, 5) / number_at(text, 8);
  if (!offset || !date.ok()) return std::nullopt;

  const chrono::sys_seconds whole = chrono::sys_days{date} + chrono::hours{number_at(text, 11)} +
                                    chrono::minutes{number_at(text, 14)} + chrono::seconds{number_at(text, 17)} -
                                    *offset;
  constexpr chrono::sys_seconds latest = chrono::floor<chrono::days>(Timestamp::max());
  return Timestamp{std::clamp(whole, chrono::sys_seconds{}, latest)} + fraction;
}

std::string format_duration(Duration duration) {
  if (duration % 1s == 0s) return fmt::format("{}s", duration / 1s);
  return fmt::format("{}ms", duration / 1ms);
}

std::optional<Duration> parse_duration(std::string_view text) {
  constexpr Duration max_duration = chrono::years{100};
  constexpr std::pair<std::string_view, Duration> units[] = {{"h", 1h}, {"ms", 1ms}, {"m", 1min}, {"s", 1s}};
  if (text == "0") return 0s;
  Duration total{};
  do {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const auto count = parse_integer<std::int64_t>(text.substr(0, digits));
    text.remove_prefix(digits);
    const auto* unit = std::ranges::find_if(units, [text](const auto& known) { return text.starts_with(known.first); });
    if (!count || unit == std::end(units) || *count > (max_duration - total) / unit->second) return std::nullopt;
    text.remove_prefix(unit->first.size());
    total += *count * unit->second;
  } while (!text.empty());
  return total;
}

}  // namespace shoal
