#include "model/labels/cron.hpp"

#include <algorithm>
#include <span>

#include "model/labels/label_text.hpp"
#include "model/validate/name.hpp"

namespace shoal {
namespace {

namespace chrono = std::chrono;

// No zone's clocks change by more than this.
constexpr Duration max_clock_change = 3h;
constexpr std::size_t hours_in_day = 24;

constexpr std::array month_names{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"};
constexpr std::array weekday_names{"sun", "mon", "tue", "wed", "thu", "fri", "sat"};

struct CronField {
  std::string_view name;
  unsigned first;
  unsigned last;
  std::span<const char* const> names = {};  // From `first` on.
};

// Sunday is both 0 and 7.
constexpr std::array cron_fields{CronField{"minute", 0, 59}, CronField{"hour", 0, 23}, CronField{"day", 1, 31},
                                 CronField{"month", 1, 12, month_names}, CronField{"weekday", 0, 7, weekday_names}};

std::string_view expand_shorthand(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> shorthands[] = {
      {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},  {"@midnight", "0 0 * * *"}, {"@weekly", "0 0 * * 0"},
      {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}};
  for (const auto& [shorthand, expression] : shorthands) {
    if (text == shorthand) return expression;
  }
  return text;
}

std::optional<unsigned> parse_cron_value(const CronField& field, std::string_view text) {
  const auto named = std::ranges::find(field.names, text);
  if (named != field.names.end()) return field.first + static_cast<unsigned>(named - field.names.begin());
  const auto number = parse_integer<unsigned>(text);
  return number && *number >= field.first && *number <= field.last ? number : std::nullopt;
}

Result<std::bitset<64>> parse_cron_field(const CronField& field, std::string_view text) {
  std::bitset<64> values;
  for (const std::string_view item : split(text, ',')) {
    const auto [range, step_text] = cut(item, '/');
    const auto [from, to] = cut(range, '-');
    const unsigned step = parse_integer<std::uint8_t>(step_text.value_or("1")).value_or(0);
    const auto first = range == "*" ? field.first : parse_cron_value(field, from);
    auto last = range == "*" || (step_text && !to) ? field.last : parse_cron_value(field, to.value_or(from));
    if (to == "sun" && first > 0U && last == 0U) last = field.last;
    if (!first || !last || *first > *last || step == 0) {
      return fail(ErrorKind::invalid, "the {} \"{}\" is not a value or a rising range from {} to {}", field.name, item,
                  field.first, field.last);
    }
    if (step > field.last) return fail(ErrorKind::invalid, "the {} cannot have a step of {}", field.name, step);
    for (unsigned value = *first; value <= *last; value += step) values.set(value);
  }
  return values;
}

}  // namespace

Result<CronExpression> CronExpression::parse(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  const auto given = words(expand_shorthand(lower));
  if (trim(text).starts_with('@') && given.size() != cron_fields.size())
    return fail(ErrorKind::invalid, "the shorthands are @hourly, @daily, @weekly, @monthly and @yearly");
  if (given.size() != cron_fields.size()) return fail(ErrorKind::invalid, "it has {}", counted(given.size(), "field"));
  CronExpression expression;
  const std::array targets{&expression.minutes_, &expression.hours_, &expression.days_, &expression.months_,
                           &expression.weekdays_};
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto values = parse_cron_field(cron_fields.at(i), given[i]);
    if (!values) return propagate(values);
    *targets.at(i) = *values;
  }
  if (expression.weekdays_[7]) expression.weekdays_.set(0);
  expression.matches_either_day_ = !given[2].starts_with('*') && !given[4].starts_with('*');
  if (!expression.matches_any_day()) return fail(ErrorKind::invalid, "no month has that day");
  return expression;
}

bool CronExpression::matches(chrono::sys_days day) const {
  const chrono::year_month_day date{day};
  const bool by_date = days_[static_cast<unsigned>(date.day())];
  const bool by_weekday = weekdays_[chrono::weekday{day}.c_encoding()];
  return months_[static_cast<unsigned>(date.month())] &&
         (matches_either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

// Every date falls on every weekday within 28 years.
bool CronExpression::matches_any_day() const {
  for (chrono::sys_days day{2000y / 1 / 1}; day < chrono::sys_days{2028y / 1 / 1}; day += chrono::days{1}) {
    if (matches(day)) return true;
  }
  return false;
}

Timestamp CronExpression::next_match(Timestamp from) const {
  Timestamp time = chrono::ceil<chrono::minutes>(from);
  while (true) {
    const auto day = chrono::floor<chrono::days>(time);
    const auto minute = static_cast<std::size_t>((time - day) / 1min);
    if (!matches(day)) {
      time = day + chrono::days{1};
    } else if (hours_[minute / 60] && minutes_[minute % 60]) {
      return time;
    } else {
      time += 1min;
    }
  }
}

std::vector<Timestamp> CronExpression::ticks_at(Timestamp local_time, const TimeZone& zone) const {
  const Timestamp by_earlier_offset = local_time - zone(local_time - chrono::days{1});
  const Timestamp by_later_offset = local_time - zone(local_time + chrono::days{1});
  std::vector ticks{by_earlier_offset, by_later_offset};
  std::erase_if(ticks, [&](Timestamp time) { return time + zone(time) != local_time; });
  if (hours_.count() == hours_in_day) return ticks;
  return {ticks.empty() ? by_earlier_offset : ticks.front()};
}

// Around a change of the clocks, a later local time can be an earlier moment. So the search starts early and ends late.
Timestamp CronExpression::next_tick(Timestamp after, const TimeZone& zone) const {
  std::optional<Timestamp> earliest;
  Timestamp local_time = next_match(after + zone(after) - max_clock_change);
  for (; !earliest || local_time <= *earliest + zone(*earliest) + max_clock_change;
       local_time = next_match(local_time + 1min)) {
    for (const Timestamp tick : ticks_at(local_time, zone)) {
      if (tick > after) earliest = std::min(tick, earliest.value_or(tick));
    }
  }
  return *earliest;
}

Overlap overlap_rule_of(const Labels& service_labels) {
  return parse_enum<Overlap>(label_value(service_labels, cron_overlap_label)).value_or(Overlap::skip);
}

bool is_time_zone_name(std::string_view text) {
  constexpr std::size_t max_size = 64;
  return !text.empty() && text.size() <= max_size && is_alphanumeric(text.front()) && consists_of(text, "/_+-");
}

}  // namespace shoal
