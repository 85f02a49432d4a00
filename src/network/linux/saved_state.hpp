// What the data plane keeps in files. Every call blocks.
//
// The topology is in the run folder for the resolver, and in the data folder for after a reboot. So a full disk cannot
// make names go stale.
#pragma once

#include "network/data_plane.hpp"
#include "network/paths/keys.hpp"

namespace shoal::network {

inline std::string live_topology_path(const Dirs& dirs) { return dirs.run + "/topology.json"; }

struct Saved {
  Result<> live;
  Result<> lasting;
};
Saved save_state(const Topology& topology, const Keys& keys, const Dirs& dirs);

// Null if there is none. After a reboot, this also puts it back in the run folder.
[[nodiscard]] Result<Ptr<Topology>> restore_topology_files(const Dirs& dirs);
// New ones if there are none.
[[nodiscard]] Result<Keys> restore_keys(const Dirs& dirs);
[[nodiscard]] Result<> remove_state(const Dirs& dirs);

}  // namespace shoal::network
