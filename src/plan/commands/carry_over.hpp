// What a service keeps through an update that is not a deploy, and what the client is told about its secrets and
// configs.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal::plan {

// Whether the specs differ in their scale, and in nothing else. An update that changes nothing is not scaling: it is
// Docker's way to resume a paused update.
bool is_scaling(ServiceSpec after, const ServiceSpec& before);

// `updated` is what `apply_spec` made of `old`. With the same task template, it keeps the content of its secrets and
// configs. If only its scale differs, it also keeps an unfinished update and the record of an automatic rollback.
void carry_over(Service& updated, const Service& old);

// Names each secret and config whose content the update changes, and each of which it leaves newer content unused.
std::vector<std::string> content_warnings(const Snapshot& snapshot, const Service& updated, const Service& old);

}  // namespace shoal::plan
