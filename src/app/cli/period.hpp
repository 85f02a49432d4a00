// Lengths of time as people type them on the command line.
#pragma once

#include "base/error.hpp"
#include "base/time.hpp"

namespace shoal::app {

// A duration such as "90m" or "1h30m", which may start with days: "30d", "1d12h". `flag` is for the error.
[[nodiscard]] Result<Duration> parse_period(std::string_view flag, std::string_view text);

// A period before `now`, a date in UTC, a time in RFC 3339, or seconds since 1970.
[[nodiscard]] Result<Timestamp> parse_past_time(std::string_view flag, std::string_view text, Timestamp now);

}  // namespace shoal::app
