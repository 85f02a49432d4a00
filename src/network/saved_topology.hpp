// The files in the data directory that both data planes know. The calls block.
#pragma once

#include "network/data_plane.hpp"

namespace shoal::network {

inline std::string topology_path(const Dirs& dirs) { return dirs.data + "/topology.json"; }

// Each of these files exists while the node is in a cluster with that data plane, and so shows which one is in use.
inline std::string router_keys_path(const Dirs& dirs) { return dirs.data + "/network-keys.json"; }
inline std::string relay_places_path(const Dirs& dirs) { return dirs.data + "/relay.json"; }

// Null if the file is missing or corrupt.
[[nodiscard]] Result<Ptr<Topology>> read_topology(const std::string& path);

// The error for changing --dataplane while in a cluster. Neither data plane can clean up after the other.
[[nodiscard]] Failure refuse_to_switch(std::string_view former);

}  // namespace shoal::network
