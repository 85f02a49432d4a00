// The name servers of a service. The docker CLI 29 reads them as IP addresses, and fails on a whole list of services
// or tasks if one is anything else.
#pragma once

#include "model/objects/container_spec.hpp"

namespace shoal::api {

[[nodiscard]] Result<> check_name_servers(const ContainerSpec& container);
// For a spec that 0.1.0 stored without that check.
void hide_invalid_name_servers(ContainerSpec& container);

}  // namespace shoal::api
