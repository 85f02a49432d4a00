// Refuses a shoal.* label that would have no effect on its service.
#pragma once

#include "base/error.hpp"
#include "model/objects/service.hpp"

namespace shoal {

// `current` is the spec that an update replaces. A label that it has already is let through, so that scaling a service,
// or removing its last mount, never fails because of a label that the command does not touch.
[[nodiscard]] Result<> check_label_effects(const ServiceSpec& spec, const ServiceSpec* current);

}  // namespace shoal
