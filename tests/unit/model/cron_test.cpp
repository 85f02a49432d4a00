#include "model/labels/cron.hpp"

#include <gtest/gtest.h>

#include "time_zones.hpp"

namespace shoal {
namespace {

using Ticks = std::vector<std::string>;

Ticks ticks_of(std::string_view expression, std::string_view after, std::size_t count, const TimeZone& zone = utc) {
  const CronExpression parsed = CronExpression::parse(expression).value();
  Ticks ticks;
  for (Timestamp time = at_minute(after); ticks.size() < count;) {
    time = parsed.next_tick(time, zone);
    ticks.push_back(format_timestamp(time).substr(0, 16));
  }
  return ticks;
}

TEST(CronExpression, TakesListsRangesStepsAndNames) {
  EXPECT_EQ(ticks_of("*/20 9-10 * * *", "2030-01-01T10:20", 2), (Ticks{"2030-01-01T10:40", "2030-01-02T09:00"}));
  EXPECT_EQ(ticks_of(" 5,7\t3  * feb SUN ", "2030-01-01T00:00", 3),
            (Ticks{"2030-02-03T03:05", "2030-02-03T03:07", "2030-02-10T03:05"}));
  EXPECT_EQ(ticks_of("0 0 * * 7", "2030-01-01T00:00", 1), ticks_of("@Weekly", "2030-01-01T00:00", 1));
  EXPECT_EQ(ticks_of("0 0 29 2 *", "2030-01-01T00:00", 2), (Ticks{"2032-02-29T00:00", "2036-02-29T00:00"}));
}

TEST(CronExpression, MatchesEitherDayFieldWhenBothAreRestricted) {
  EXPECT_EQ(ticks_of("0 0 13 * fri", "2030-01-05T00:00", 3),
            (Ticks{"2030-01-11T00:00", "2030-01-13T00:00", "2030-01-18T00:00"}));
}

TEST(CronExpression, RefusesWhatIsMalformedOrNeverMatches) {
  for (const char* text : {"", "* * * *", "0 * * * * *", "60 * * * *", "* 24 * * *", "* * 0 * *", "*/0 * * * *",
                           "5-1 * * * *", "0 0 30 2 *", "@reboot", "1,,2 * * * *", "* * * * someday"})
    EXPECT_FALSE(CronExpression::parse(text)) << text;
}

TEST(CronExpression, ADailyTickComesOnceOnTheDaysWhenTheClocksChange) {
  EXPECT_EQ(ticks_of("30 2 * * *", "2030-03-30T00:00", 3, berlin),
            (Ticks{"2030-03-30T01:30", "2030-03-31T01:30", "2030-04-01T00:30"}));
  EXPECT_EQ(ticks_of("30 2 * * *", "2030-10-26T00:00", 3, berlin),
            (Ticks{"2030-10-26T00:30", "2030-10-27T00:30", "2030-10-28T01:30"}));
}

TEST(CronExpression, AnHourlyTickKeepsItsPaceWhenTheClocksChange) {
  for (const std::string day : {"2030-03-31", "2030-10-27"}) {
    EXPECT_EQ(ticks_of("30 * * * *", day + "T00:00", 3, berlin),
              (Ticks{day + "T00:30", day + "T01:30", day + "T02:30"}));
  }
}

}  // namespace
}  // namespace shoal
