// What the data plane keeps in files. Every call blocks.
//
// The topology is saved twice: in the run directory for the resolver, and in the data directory to survive a reboot. A
// full data disk therefore cannot make DNS records stale.
#pragma once

#include "network/data_plane.hpp"
#include "network/paths/keys.hpp"

namespace shoal::network {

inline std::string live_topology_path(const Dirs& dirs) { return dirs.run + "/topology.json"; }

struct SaveResult {
  Result<> live;
  Result<> persistent;
};
SaveResult save_state(const Topology& topology, const Keys& keys, const Dirs& dirs);

// Null if no topology is saved. After a reboot, this also restores the copy in the run directory.
[[nodiscard]] Result<Ptr<Topology>> restore_topology_files(const Dirs& dirs);
// Generates new keys if none are saved.
[[nodiscard]] Result<Keys> restore_keys(const Dirs& dirs);
[[nodiscard]] Result<> remove_state(const Dirs& dirs);

}  // namespace shoal::network
