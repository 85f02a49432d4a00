// The topology in the data folder, for after a restart. The calls block.
#pragma once

#include "network/data_plane.hpp"

namespace shoal::network {

inline std::string topology_path(const Dirs& dirs) { return dirs.data + "/topology.json"; }

// Each is there while the node is in a cluster with that data plane.
inline std::string router_keys_path(const Dirs& dirs) { return dirs.data + "/network-keys.json"; }
inline std::string relay_places_path(const Dirs& dirs) { return dirs.data + "/relay.json"; }

// Null if there is none, or if it is spoilt.
[[nodiscard]] Result<Ptr<Topology>> read_topology(const std::string& path);

// What one data plane has made, the other would never remove.
[[nodiscard]] Failure refuse_to_switch(std::string_view former);

}  // namespace shoal::network
