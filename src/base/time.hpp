// Monotonic time and wall time, kept apart. Nothing here reads a clock.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace shoal {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;    // For deadlines. Never stored.
using Timestamp = std::chrono::time_point<std::chrono::system_clock, Duration>;  // For what is stored or shown.

// Gives how far a time zone's clocks are ahead of UTC at a moment.
using TimeZone = std::function<Duration(Timestamp)>;
inline Duration utc(Timestamp /*time*/) { return {}; }

// RFC 3339 in UTC, always with nine fractional digits.
std::string format_timestamp(Timestamp time);
// The same without the fraction.
std::string format_to_second(Timestamp time);

// RFC 3339 with any offset. A time outside the range of Timestamp, such as Go's zero time, is clamped to it.
std::optional<Timestamp> parse_timestamp(std::string_view text);

// For messages: "250ms", "5s".
std::string format_duration(Duration duration);

// As in a stack file: whole numbers of h, m, s or ms, such as "90s" or "1h30m"; or "0". At most a century.
std::optional<Duration> parse_duration(std::string_view text);

}  // namespace shoal
