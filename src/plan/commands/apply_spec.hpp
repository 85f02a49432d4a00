// Gives a service another spec. Creating, updating and rolling back all come through here.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal::plan {

// Checks that all the spec names exists, settles its ports and virtual IPs, and forgets any update in progress.
// It pins the newest edition of each secret and config. The service's old spec and credentials become its previous
// ones.
[[nodiscard]] Result<Service> apply_spec(const Snapshot& snapshot, Service service, ServiceSpec spec,
                                         std::string registry_auth);

// Like `apply_spec` for the service's previous spec, with the credentials and the editions of secrets and configs that
// went with it.
[[nodiscard]] Result<Service> apply_previous_spec(const Snapshot& snapshot, const Service& service);

// Like `apply_spec` for the service's current spec, with another edition of one secret or config.
Service adopt_edition(Service service, const BlobId& blob, Revision edition);

}  // namespace shoal::plan
