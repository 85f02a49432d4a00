#include "api/request.hpp"

#include "api/limits.hpp"

namespace shoal::api {
namespace {

constexpr std::size_t fraction_digits = 9;

std::optional<Timestamp> parse_unix_time(std::string_view text) {
  const auto [whole, fraction] = cut(text, '.');
  std::string digits{fraction.value_or("")};
  digits.resize(fraction_digits, '0');
  const auto seconds = parse_integer<std::int64_t>(whole);
  const auto nanoseconds = parse_integer<std::uint32_t>(digits);
  if (!seconds || !nanoseconds) return std::nullopt;
  // Go's zero time lies long before 1970, and means no bound just as zero does.
  if (*seconds < 0) return Timestamp{};
  constexpr std::int64_t latest = Duration::max() / 1s - 1;
  return Timestamp{std::chrono::seconds{std::min(*seconds, latest)} + Duration{*nanoseconds}};
}

}  // namespace

Result<> Request::check_value_count() const {
  if (count_json_values(body) <= max_json_values) return {};
  return fail(ErrorKind::too_large, "the request's body has more than {} JSON values; put long lists in a config",
              max_json_values);
}

bool Request::flag(std::string_view key) const {
  const std::string value = to_lower(trim(parameter(key)));
  return !value.empty() && value != "0" && value != "no" && value != "false" && value != "none";
}

Result<bool> Request::strict_flag(std::string_view key) const {
  const std::string value = to_lower(parameter(key));
  if (value == "1" || value == "t" || value == "true") return true;
  if (value.empty() || value == "0" || value == "f" || value == "false") return false;
  return fail(ErrorKind::invalid, "invalid value for {}: {}; use true or false", key, parameter(key));
}

Result<Json> Request::json() const {
  if (trim(body).empty()) return fail(ErrorKind::invalid, "invalid JSON: the request has no body; send an object");
  return Json::parse(body);
}

Result<std::optional<Timestamp>> parse_time_bound(std::string_view name, std::string_view text) {
  if (text.empty()) return std::nullopt;
  const auto time = text.contains(':') ? parse_timestamp(text) : parse_unix_time(text);
  if (!time) return fail(ErrorKind::invalid, "invalid value for {}: {}; give seconds since 1970", name, text);
  if (*time <= Timestamp{}) return std::nullopt;
  return time;
}

std::string format_time_bound(Timestamp time) {
  const Duration elapsed = time.time_since_epoch();
  return fmt::format("{}.{:09}", elapsed / 1s, (elapsed % 1s).count());
}

std::string format_target(const io::Target& target) {
  std::vector<std::string> segments;
  for (const std::string_view segment : split(target.path, '/')) segments.push_back(io::escape(segment));
  std::string text = join(segments, "/");
  char separator = '?';
  for (const auto& [key, value] : target.query) {
    text += fmt::format("{}{}={}", std::exchange(separator, '&'), io::escape(key), io::escape(value));
  }
  return text;
}

}  // namespace shoal::api
