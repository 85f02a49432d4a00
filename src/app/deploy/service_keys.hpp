// Reduces a Compose service to the keys and forms that `docker stack deploy` takes, and that it does not ignore.
#pragma once

#include "app/deploy/compose_mapping.hpp"

namespace shoal::app {

// The name under which a stack file has the engine's network "host".
inline constexpr std::string_view host_network_key = "shoal_host";

// The keys that become labels must be gone already.
void reduce_service(ComposeMapping& service, bool is_implied_job);

}  // namespace shoal::app
