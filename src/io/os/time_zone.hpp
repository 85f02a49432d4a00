// The host's database of time zones.
#pragma once

#include "base/error.hpp"
#include "base/time.hpp"

namespace shoal::io {

// Takes a name such as "Europe/Berlin", in any letter case. Only the first call for a name reads a file.
[[nodiscard]] Result<TimeZone> load_time_zone(std::string_view name);

}  // namespace shoal::io
