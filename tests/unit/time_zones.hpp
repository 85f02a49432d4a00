// Time zones for the tests that may not read the host's database.
#pragma once

#include "base/time.hpp"

namespace shoal {

// Takes a time in UTC, such as "2030-03-31T01:00".
inline Timestamp at_minute(std::string_view text) { return parse_timestamp(fmt::format("{}:00Z", text)).value(); }

// Berlin in 2030. The clocks go from 02:00 to 03:00 on 31 March, and from 03:00 to 02:00 on 27 October.
inline Duration berlin(Timestamp time) {
  return time >= at_minute("2030-03-31T01:00") && time < at_minute("2030-10-27T01:00") ? 2h : 1h;
}

}  // namespace shoal
