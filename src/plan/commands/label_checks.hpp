// Whether the cluster can honour a service's labels. Their syntax has been checked already.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal::plan {

[[nodiscard]] Result<> check_labels_in_cluster(const Snapshot& snapshot, const ServiceSpec& spec);

// Fails while a service needs the setting `privileged`.
[[nodiscard]] Result<> check_no_service_is_privileged(const Snapshot& snapshot);

}  // namespace shoal::plan
