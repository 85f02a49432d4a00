// The labels shoal.cron, shoal.cron.timezone and shoal.cron.overlap: when a job runs.
#pragma once

#include <bitset>

#include "base/enum.hpp"
#include "base/error.hpp"
#include "model/objects/object.hpp"

namespace shoal {

inline constexpr std::string_view cron_label = "shoal.cron";
inline constexpr std::string_view cron_overlap_label = "shoal.cron.overlap";
inline constexpr std::string_view cron_time_zone_label = "shoal.cron.timezone";

// The five fields of a crontab line. Each has a bit for every value that it matches.
class CronExpression {
 public:
  // Takes lists, ranges, steps, the names of months and weekdays, and shorthands such as "@daily". Refuses an
  // expression that no day matches.
  [[nodiscard]] static Result<CronExpression> parse(std::string_view text);

  // The first tick after that moment. When the zone's clocks go forward, a tick at a time that is left out comes as
  // much later by the clock. When they go back, a tick at a repeated time comes only the first time. An expression for
  // every hour instead keeps its pace through both.
  Timestamp next_tick(Timestamp after, const TimeZone& zone) const;

 private:
  using Values = std::bitset<64>;

  bool matches(std::chrono::sys_days day) const;
  bool matches_any_day() const;
  // The first minute from that one on whose fields match. Both are in local time.
  Timestamp next_match(Timestamp from) const;
  std::vector<Timestamp> ticks_at(Timestamp local_time, const TimeZone& zone) const;

  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  Values weekdays_;
  bool matches_either_day_ = false;  // As in cron, where both day fields are restricted, one match is enough.
};

// What a tick does while the job's last run has not ended.
enum class Overlap { skip, queue, replace };
constexpr auto names(Overlap /*overlap*/) { return std::array{"skip", "queue", "replace"}; }

inline bool has_schedule(const Labels& service_labels) { return service_labels.contains(std::string{cron_label}); }
Overlap overlap_rule_of(const Labels& service_labels);

// Whether the text has the form of a name such as "Europe/Berlin".
bool is_time_zone_name(std::string_view text);

}  // namespace shoal
