// The directories in which a manager keeps the cluster's state: store/ for SQLite while it is alone, and etcd/ once
// there are several. ManagerConfig says which is in use. Nothing here deletes a directory that Shoal did not make; see
// owned_dir.hpp.
#pragma once

#include "ha/keyring.hpp"
#include "io/async/worker.hpp"
#include "store/etcd_server.hpp"
#include "store/store.hpp"

namespace shoal::ha {

class StateDir {
 public:
  // Blocking calls run on the worker.
  StateDir(const std::string& data_dir, const std::string& run_dir, io::Worker& worker);

  // For a node that is known to be a manager: marks the directory of its store as Shoal's, if it has no marker yet.
  // `is_replicated` is unknown while the manager is locked.
  Async<Result<>> adopt_store(std::optional<bool> is_replicated);

  // Fails if the store is missing, is damaged or holds no cluster, and then leaves its files as they are.
  Async<Result<store::Store>> open_sqlite(Keyring keyring);
  // Whether the last `open_sqlite` failed.
  bool is_sqlite_unusable() const { return is_sqlite_unusable_; }
  // Those of store/ and etcd/ that exist and were made by Shoal. It blocks.
  std::vector<std::string> owned_dirs() const;
  // Discards any store that was there.
  Async<Result<>> create_sqlite(Bytes key, Snapshot state);
  Async<Result<>> remove_sqlite();

  store::EtcdMemberConfig etcd_place(const NodeId& self) const { return {to_string(self), etcd_dir_, socket_dir_}; }
  // Fails if `clear_etcd` would find another program's directory.
  [[nodiscard]] Result<> check_can_hold_etcd() const;
  // Leaves an empty data directory for a new etcd member.
  Async<Result<>> clear_etcd();
  Async<Result<>> remove_etcd();
  // The state as this member last knew it, read without a quorum. Its etcd must not be running, and is left as it is.
  Async<Result<Snapshot>> salvage_etcd(NodeId self, Keyring keyring);

 private:
  std::string sqlite_path() const { return sqlite_dir_ + "/state.db"; }
  Async<Result<store::Store>> read_sqlite(Keyring keyring);
  Async<Result<std::unique_ptr<store::Backend>>> open_backend();
  Async<Result<>> remove(std::string dir);

  std::string sqlite_dir_;
  std::string etcd_dir_;
  std::string salvage_dir_;
  std::string socket_dir_;
  io::Worker& worker_;
  bool is_sqlite_unusable_ = false;
};

}  // namespace shoal::ha
