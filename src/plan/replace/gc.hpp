// Garbage collection: deleted networks and blobs, and earlier editions of blobs, are erased once nothing needs them.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal::plan {

// The objects that clients have deleted, but that are still stored.
struct Tombstones {
  std::set<NetworkId> networks;
  std::set<BlobId> blobs;
};

bool attaches_to(const ServiceSpec& spec, const NetworkId& network);
bool refers_to(const TaskSpec& spec, const BlobId& blob);

// Whether any service, deleted or not, or any task of one that has not ended, uses it. Earlier content is also needed
// while it is among the `kept_editions` of a blob that has not been deleted.
bool is_needed(const Snapshot& snapshot, const Network& network);
bool is_needed(const Snapshot& snapshot, const Blob& blob);

Batch erase_unneeded(const Snapshot& snapshot, const Tombstones& tombstones);

}  // namespace shoal::plan
