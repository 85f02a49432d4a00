// Grants and takes back the leases of a node's guests. See model/objects/lease.hpp.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal::plan {

// The node chooses the ID, so asking twice is harmless. `network` is a reference.
[[nodiscard]] Result<Batch> grant_lease(const Snapshot& snapshot, const NodeId& node, const LeaseId& id,
                                        std::string_view network, std::optional<Ipv4> address);

// A node is believed only about its own leases. One that has no guest is erased.
Batch record_guests(const Snapshot& snapshot, const NodeId& node,
                    const std::map<LeaseId, std::optional<AttachedContainer>>& guests);

}  // namespace shoal::plan
