// Opens a manager's store, and moves it: from SQLite to etcd when a second manager comes, or into a new etcd member
// when this node is that manager.
//
// `ManagerConfig::is_replicated` says which store is in use, so saving it is the one atomic step of a move.
#pragma once

#include "ha/leader_election.hpp"

namespace shoal::ha {

class StoreMigration {
 public:
  // `serve_peer` is given the calls of other managers, once there is an etcd.
  StoreMigration(ManagerState& state, LeaderElection& election, StoreKeyRotation& key_rotation,
                 PeerTransport::Handler serve_peer)
      : state_(state), election_(election), key_rotation_(key_rotation), serve_peer_(std::move(serve_peer)) {}

  // Opens the store that the configuration names, and removes what an interrupted move left of the other.
  Async<Result<>> open_store();
  // For the leader: moves the store to etcd, unless it is there. The leadership goes on, so no session ends.
  Async<Result<>> replicate();
  // For a new manager: starts an empty etcd member, which copies the store from the others.
  Async<Result<>> join_etcd(protocol::JoinEtcd request);

 private:
  Async<> keep_replicating();
  Result<> open_peers(const ManagerConfig& config);
  void start_supervisor(store::EtcdStart how, std::vector<std::string> other_members = {});
  Async<Result<std::unique_ptr<store::Backend>>> fill_etcd(ManagerConfig next, std::vector<store::Entry> entries);

  ManagerState& state_;
  LeaderElection& election_;
  StoreKeyRotation& key_rotation_;
  PeerTransport::Handler serve_peer_;
  io::Job replication_;
};

}  // namespace shoal::ha
