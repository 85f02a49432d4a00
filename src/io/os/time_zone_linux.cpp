#include <absl/time/time.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "io/os/file.hpp"
#include "io/os/time_zone.hpp"

namespace shoal::io {
namespace {

std::optional<absl::TimeZone> read_time_zone(std::string_view name) {
  std::string path = "/usr/share/zoneinfo";
  for (const std::string_view part : split(name, '/')) {
    const auto entries = list_dir(path).value_or(std::vector<std::string>{});
    const auto found = std::ranges::find(entries, to_lower(part), to_lower);
    if (found == entries.end()) return std::nullopt;
    path += "/" + *found;
  }
  absl::TimeZone zone;
  return is_regular_file(path) && absl::LoadTimeZone(path, &zone) ? std::optional{zone} : std::nullopt;
}

}  // namespace

Result<TimeZone> load_time_zone(std::string_view name) {
  static std::map<std::string, absl::TimeZone> loaded;
  const std::string key = to_lower(name);
  if (!loaded.contains(key)) {
    const auto zone = read_time_zone(name);
    if (!zone) {
      return fail(ErrorKind::invalid,
                  "the leader knows no time zone {}; write a name such as Europe/Berlin, and install tzdata on every "
                  "manager",
                  name);
    }
    loaded.emplace(key, *zone);
  }
  return [zone = loaded.at(key)](Timestamp time) -> Duration {
    return std::chrono::seconds{zone.At(absl::FromUnixNanos(time.time_since_epoch().count())).offset};
  };
}

}  // namespace shoal::io
