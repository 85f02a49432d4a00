// What `shoal volume ls` shows.
#pragma once

#include <vector>

#include "base/enum.hpp"
#include "model/objects/object.hpp"

namespace shoal {

class Snapshot;

enum class CopyState {
  in_use,        // A task mounts it.
  kept,          // It holds the data of a slot that has no task there now.
  stray,         // No slot or task has it, while a slot has its data under the same name on another node.
  unused,        // No slot or task has a volume of that name.
  missing,       // It held a slot's data, and the engine no longer has it.
  node_removed,  // It holds a slot's data, on a node that is no longer in the cluster.
};
constexpr auto names(CopyState /*state*/) {
  return std::array{"in use", "kept", "stray", "unused", "missing", "node removed"};
}

struct ListedCopy {
  std::string node;  // Its host name.
  NodeId node_id;
  std::string driver;
  bool is_shared = false;
  std::vector<std::string> slots;  // Such as "db.1". A global service shows as its name.
  CopyState state = CopyState::unused;

  static Fields<ListedCopy> fields();
};

struct ListedVolume {
  std::string name;
  std::vector<ListedCopy> copies;  // Sorted by host name.

  static Fields<ListedVolume> fields();
};

std::vector<ListedVolume> volume_listing(const Snapshot& snapshot);

}  // namespace shoal
