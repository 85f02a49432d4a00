// The topology in files: in the run folder for the resolver, and in the data folder for after a reboot. So a full
// disk cannot make names go stale. Every call blocks.
#pragma once

#include "network/data_plane.hpp"

namespace shoal::network {

inline std::string live_topology_path(const Folders& folders) { return folders.run + "/topology.json"; }

struct Saved {
  Result<> live;
  Result<> lasting;
};
Saved save_topology_files(const Topology& topology, const Folders& folders);

// Null if there is none. After a reboot, this also puts it back in the run folder.
[[nodiscard]] Result<Ptr<Topology>> restore_topology_files(const Folders& folders);
[[nodiscard]] Result<> remove_topology_files(const Folders& folders);

}  // namespace shoal::network
