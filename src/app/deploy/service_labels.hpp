// Turns the keys of a Compose service that Swarm lacks into Shoal's labels.
#pragma once

#include <functional>

#include "app/deploy/compose_mapping.hpp"

namespace shoal::app {

// Reads a file that the project names, such as a seccomp profile.
using ReadProjectFile = std::function<Result<std::string>(const std::string& path)>;

// `services` are all those of the project, as Compose gave them.
void move_keys_to_labels(ComposeMapping& service, const Json& services, const ReadProjectFile& read_file);

// Whether the service sets no mode, but has a schedule or is waited for to complete.
bool is_implied_job(std::string_view name, const Json& services);

}  // namespace shoal::app
