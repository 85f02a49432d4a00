// Networks and blobs that clients have deleted, and earlier editions of blobs, go once nothing needs them.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal::plan {

// Those that are kept as deleted.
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

Batch erase_unneeded(const Snapshot& snapshot, const Tombstones& leftovers);

}  // namespace shoal::plan
