// Where a manager keeps the cluster's state on disk: in store/ while it is alone, and in etcd/ once it is not.
// Its papers say which of the two counts, so to save them is the one step that moves the state.
// Nothing here deletes a folder that Shoal did not make; see owned_folder.hpp.
#pragma once

#include "ha/keyring.hpp"
#include "io/async/worker.hpp"
#include "store/etcd_server.hpp"
#include "store/store.hpp"

namespace shoal::ha {

class StateDir {
 public:
  // The worker runs its blocking calls.
  StateDir(const std::string& data_dir, const std::string& run_dir, io::Worker& worker);

  // For a node that is known to be a manager: marks the folder of its store as Shoal's, if it has no marker yet.
  // `is_replicated` is unknown while the manager is locked.
  Async<Result<>> adopt_store(std::optional<bool> is_replicated);

  // Fails if it holds no cluster.
  Async<Result<store::Store>> open_sqlite(Keyring keyring);
  // Discards any store that was there.
  Async<Result<>> create_sqlite(Bytes key, Snapshot state);
  Async<Result<>> remove_sqlite();

  store::EtcdPlace etcd_place(const NodeId& self) const { return {to_string(self), etcd_dir_, socket_dir_}; }
  // Fails if `clear_etcd` would find another program's folder.
  [[nodiscard]] Result<> check_can_hold_etcd() const;
  // Gives a member an empty folder.
  Async<Result<>> clear_etcd();
  Async<Result<>> remove_etcd();
  // The state as this member last knew it, read without a quorum. Its etcd must not be running, and is left as it is.
  Async<Result<Snapshot>> salvage_etcd(NodeId self, Keyring keyring);

 private:
  Async<Result<std::unique_ptr<store::Backend>>> open_backend();
  Async<Result<>> remove(std::string dir);

  std::string sqlite_dir_;
  std::string etcd_dir_;
  std::string salvage_dir_;
  std::string socket_dir_;
  io::Worker& worker_;
};

}  // namespace shoal::ha
