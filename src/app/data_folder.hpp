// What a node keeps on disk about its place in a cluster.
//
//   node.json   its identity, sealed under autolock. A node is a member exactly while this exists
//   store/      a manager's state
//   leaving     there from the start of a leave until nothing of the cluster is left on the node
#pragma once

#include "io/worker.hpp"
#include "protocol/credentials.hpp"
#include "store/store.hpp"

namespace shoal::app {

// What only a manager has.
struct ManagerIdentity {
  HostPort listen;
  Bytes store_key;

  static Fields<ManagerIdentity> fields();
};

struct Identity {
  protocol::Credentials credentials;
  HostPort manager_address;  // Where other nodes reach the manager, which may be this node.
  std::optional<Ipv4> data_address;
  std::optional<ManagerIdentity> manager;
  std::string unlock_key;  // If set, what the rest is sealed with on disk. Never saved itself.
  bool is_pinned = false;  // `data_address` came from --data-path-addr.

  static Fields<Identity> fields();
};

class DataFolder {
 public:
  explicit DataFolder(std::string path) : path_(std::move(path)) {}

  // Nothing for a node in no cluster. Fails as `unauthorized` if it is sealed, and this is not its key.
  [[nodiscard]] Result<std::optional<Identity>> load_identity(const std::string& unlock_key) const;
  Async<Result<>> save_identity(const Identity& identity);

  Async<Result<store::Store>> open_store(Bytes key);
  // Discards what an init that never finished may have left.
  Async<Result<store::Store>> create_store(Bytes key);

  // Ends the membership, in a way that a restart carries on with.
  Async<Result<>> begin_leaving();
  bool is_leaving() const;
  Async<Result<>> finish_leaving();

 private:
  std::string path_of(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

  std::string path_;
  io::Worker worker_;
};

}  // namespace shoal::app
