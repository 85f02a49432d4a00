// Says how two specs of a service differ, in text that may go into a build's log.
#pragma once

#include "model/objects/service.hpp"

namespace shoal::plan {

// One line for each field that differs, named as in Docker's API. Values are shown only for a list of fields that
// cannot hold a secret. A command, a label or a driver's option can.
std::vector<std::string> describe_differences(const ServiceSpec& before, const ServiceSpec& after);

}  // namespace shoal::plan
