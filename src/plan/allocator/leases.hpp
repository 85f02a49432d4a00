// Grants and releases the address leases of attached containers (`docker run --network`). See model/objects/lease.hpp.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal::plan {

// The node chooses the ID, so asking twice is harmless. `network` is a name or an ID.
[[nodiscard]] Result<Batch> grant_lease(const Snapshot& snapshot, const NodeId& node, const LeaseId& id,
                                        std::string_view network, std::optional<Ipv4> address);

// A node is believed only about its own leases. A lease that is reported without a container is erased.
Batch record_guests(const Snapshot& snapshot, const NodeId& node,
                    const std::map<LeaseId, std::optional<AttachedContainer>>& guests);

}  // namespace shoal::plan
