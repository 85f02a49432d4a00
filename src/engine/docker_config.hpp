// The files in which the docker CLI keeps its user's settings, contexts and logins.
#pragma once

#include "base/json.hpp"
#include "io/async/async.hpp"

namespace shoal::engine {

std::string docker_config_dir();

// Null for a file that does not exist or is empty.
[[nodiscard]] Result<Json> read_docker_json(const std::string& path);

// The host name of the image's registry.
std::string registry_of(std::string_view image);

// The X-Registry-Auth header that `docker pull` would send as this process's user, from `docker login` or from a
// credential helper. Empty if there is no login for the image's registry.
Async<Result<std::string>> own_registry_auth(std::string image);

}  // namespace shoal::engine
