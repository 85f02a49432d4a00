// The named volumes that a node's engine has.
#pragma once

#include <vector>

#include "model/objects/object.hpp"

namespace shoal {

inline constexpr std::string_view local_volume_driver = "local";
inline constexpr std::size_t max_volumes_per_node = 4096;

// Whether a volume of this driver, with these options, holds the same data on every node: it is a plugin's, or a mount
// of a network file system.
bool is_shared_storage(const Driver& driver);

// A named volume on a node. Its options are left out, because they may hold a password.
struct NodeVolume {
  std::string name;
  std::string driver;
  bool is_shared = false;
  bool is_missing = false;  // It held a slot's data, and the engine lost it without anybody removing it.
  std::string stack;        // From its labels: the stack that it was created for, if any.

  bool operator==(const NodeVolume&) const = default;
  static Fields<NodeVolume> fields();
};

// A node's report of its volumes to the manager.
struct VolumeReport {
  std::vector<NodeVolume> present;
  std::vector<std::string> removed;  // The volumes most recently removed through the engine, and not created again.

  bool operator==(const VolumeReport&) const = default;
  static Fields<VolumeReport> fields();
};

// `volumes` are sorted by name. Null if none has that name.
const NodeVolume* find_volume(const std::vector<NodeVolume>& volumes, std::string_view name);

}  // namespace shoal
