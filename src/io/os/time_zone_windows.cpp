#include "io/os/time_zone.hpp"

namespace shoal::io {

Result<TimeZone> load_time_zone(std::string_view name) {
  return fail(ErrorKind::unsupported, "Shoal for Windows cannot use the time zone {}; give the schedule in UTC", name);
}

}  // namespace shoal::io
