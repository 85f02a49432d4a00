// Swarm's encryption at rest.
//
// A node's key file is PEM. On a manager its headers hold the keys of the Raft files. Under autolock, the unlock key
// encrypts both those and the private key.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"

namespace shoal::swarm {

using RaftKeys = std::vector<std::string>;  // Two while the key is being rotated, and none on a worker.

struct NodeKey {
  std::string private_key;  // As PEM, decrypted.
  RaftKeys raft_keys;
};

// Reads certificates/swarm-node.key. Fails as `unauthorized` if it needs another unlock key.
[[nodiscard]] Result<NodeKey> read_node_key(std::string_view file, std::string_view unlock_key);

// Decrypts SwarmKit's MaybeEncryptedRecord. Fails as `unauthorized` if none of the keys fits.
[[nodiscard]] Result<std::string> unseal_record(std::string_view record, const RaftKeys& keys);

}  // namespace shoal::swarm
