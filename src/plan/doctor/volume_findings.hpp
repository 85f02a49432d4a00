// What the doctor and `docker node rm` need to know of local volumes.
#pragma once

#include "model/finding.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::plan {

// One for each node and service whose slots have moved away and left volumes there that nothing uses.
Findings volume_findings(const Snapshot& snapshot);

// The slots, such as "db.1", that would wait if this node were gone, because their local volumes are there.
std::vector<std::string> slots_with_data_on(const Snapshot& snapshot, const NodeId& node);

// Whether a replica that has not been told to stop has a local volume there.
bool runs_replica_with_local_data(const Snapshot& snapshot, const Node& node);

}  // namespace shoal::plan
