#include "api/compat/versions.hpp"

#include <algorithm>
#include <limits>

#include "base/text.hpp"

namespace shoal::api {
namespace {

constexpr ApiVersion min_advertised_version{44};

// As in the engine, a part that is missing counts as 0.
int to_number(std::string_view digits) {
  return digits.empty() ? 0 : parse_integer<int>(digits).value_or(std::numeric_limits<int>::max());
}

}  // namespace

Result<VersionedTarget> split_version(std::string_view target, ApiVersion advertised) {
  constexpr std::string_view prefix = "/v";
  const std::size_t end = target.find_first_not_of("0123456789.", prefix.size());
  if (!target.starts_with(prefix) || end == prefix.size() || end == std::string_view::npos || target[end] != '/') {
    return VersionedTarget{.rest = target};
  }
  const std::string_view given = target.substr(prefix.size(), end - prefix.size());
  const auto [major, later] = cut(given, '.');
  const std::pair version{to_number(major), to_number(cut(later.value_or(""), '.').before)};
  if (version > std::pair{1, newest_version.minor}) return too_new(given, advertised);
  if (version < std::pair{1, oldest_version.minor}) {
    return fail(ErrorKind::invalid,
                "client version {} is too old. Minimum supported API version is {}, please upgrade your client to a "
                "newer version",
                given, oldest_version);
  }
  return VersionedTarget{ApiVersion{version.second}, target.substr(end)};
}

// Clients read the version off the end of this text, so no advice may follow it.
Failure too_new(std::string_view given, ApiVersion advertised) {
  return fail(ErrorKind::invalid, "client version {} is too new. Maximum supported API version is {}", given,
              advertised);
}

ApiVersion advertised_version(const std::optional<engine::EngineVersion>& engine) {
  return engine ? std::clamp(engine->newest, min_advertised_version, newest_version) : min_advertised_version;
}

ApiVersion nearest_version(ApiVersion wanted, const engine::EngineVersion& engine) {
  return std::max(engine.oldest, std::min(wanted, engine.newest));
}

}  // namespace shoal::api
