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

// Appends each change to both files (network/topology_log.hpp), and rewrites a file once that would double its size.
class StateSaver {
 public:
  explicit StateSaver(Dirs dirs) : dirs_(std::move(dirs)) {}

  SaveResult save(Ptr<Topology> topology, const Keys& keys);

 private:
  // Both are zero unless the file holds `saved_`.
  struct FileSizes {
    std::size_t first_line = 0;
    std::size_t total = 0;
  };

  Dirs dirs_;
  Ptr<Topology> saved_;
  FileSizes live_;
  FileSizes persistent_;
};

// Null if no topology is saved. After a reboot, this also restores the copy in the run directory.
[[nodiscard]] Result<Ptr<Topology>> restore_topology_files(const Dirs& dirs);
// Generates new keys if none are saved.
[[nodiscard]] Result<Keys> restore_keys(const Dirs& dirs);
[[nodiscard]] Result<> remove_state(const Dirs& dirs);

}  // namespace shoal::network
