// Finds what decoding a spec has dropped, such as a field of a newer engine.
#pragma once

#include "base/json.hpp"

namespace shoal::swarm {

// The paths, such as "TaskTemplate.ContainerSpec.Foo", of the values that `given` sets and `kept` does not have.
std::vector<std::string> lost_fields(const Json& given, const Json& kept);

}  // namespace shoal::swarm
