// What a client should know of a spec's volumes, though the spec is valid.
#pragma once

#include "model/objects/service.hpp"

namespace shoal::plan {

std::vector<std::string> volume_warnings(const ServiceSpec& spec);

}  // namespace shoal::plan
