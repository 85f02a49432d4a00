// Which API versions Shoal serves, and which one it speaks to the engine on a client's behalf.
#pragma once

#include "engine/client.hpp"

namespace shoal::api {

using engine::ApiVersion;

inline constexpr ApiVersion oldest_version{24};
inline constexpr ApiVersion newest_version{55};

// A request's target, split after the "/v1.NN" prefix.
struct VersionedTarget {
  std::optional<ApiVersion> version;
  std::string_view rest;  // Points into the target.
};

// Refuses a version outside the range above, whatever the engine supports. `advertised` is only used in the error.
[[nodiscard]] Result<VersionedTarget> split_version(std::string_view target, ApiVersion advertised);

[[nodiscard]] Failure too_new(std::string_view given, ApiVersion advertised);

// The engine's newest version, but at least 1.44, because docker 29.0 to 29.2 refuses an older server.
ApiVersion advertised_version(const std::optional<engine::EngineVersion>& engine);

// The nearest version that the engine serves.
ApiVersion nearest_version(ApiVersion wanted, const engine::EngineVersion& engine);

}  // namespace shoal::api
