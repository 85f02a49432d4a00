// Moves a node into a cluster by init, join or restore, and out of it by leave. It owns the ClusterMember in between.
#pragma once

#include "api/backend.hpp"
#include "app/node/addresses.hpp"
#include "app/node/cluster_member.hpp"

namespace shoal::app {

class NodeController final : public api::Membership {
 public:
  NodeController(DataDir& dir, engine::Client& engine, network::DataPlane& data_plane, agent::Agent& agent)
      : dir_(dir), engine_(engine), data_plane_(data_plane), agent_(agent) {}

  // Continues from the state in the data directory: a membership, a locked manager, or an unfinished leave.
  Async<Result<>> resume(std::string unlock_key = {});

  Async<Result<NodeId>> init(InitRequest request) override {
    return run_exclusive(bootstrap_cluster(std::move(request)));
  }
  Async<Result<NodeId>> restore(RestoreRequest request) override {
    return run_exclusive(restore_cluster(std::move(request)));
  }
  Async<Result<>> join(JoinRequest request) override { return run_exclusive(join_cluster(std::move(request))); }
  Async<Result<>> leave(bool force) override { return run_exclusive(leave_cluster(force)); }
  Async<Result<>> unlock(std::string key) override { return run_exclusive(unlock_manager(std::move(key))); }

  // For an import: becomes the member whose identity and store are in `staged_dir`. It can be repeated.
  Async<Result<>> adopt(std::string staged_dir, std::string unlock_key) {
    return run_exclusive(adopt_identity(std::move(staged_dir), std::move(unlock_key)));
  }
  // For undoing an import: leaves without telling any manager, and waits until nothing of the cluster is left here.
  Async<Result<>> abandon() { return run_exclusive(abandon_cluster()); }

  // Submits an UpdateCluster command, and then applies its autolock setting to this node's disk. It runs as a change of
  // membership does, because both write the identity.
  Async<Result<CommandResult>> update_cluster(Submission submission) {
    return run_exclusive(submit_cluster_update(std::move(submission)));
  }

  // Null while the node is in no cluster, is locked or cannot read its identity. The pointer is valid until the caller
  // next suspends.
  const ClusterMember* member() const { return member_.get(); }
  ClusterMember* member() { return member_.get(); }
  bool is_locked() const { return is_locked_; }
  // Why the identity cannot be read, with the remedy; empty if it can. Such a node leaves its containers alone.
  const std::string& identity_error() const { return identity_error_; }
  // Fails on any node but a running manager, with Docker's 503 and wording. The pointer is valid until the caller next
  // suspends.
  [[nodiscard]] Result<ha::ManagerNode*> manager_node() const;
  void set_hooks(api::ClusterHooks hooks) { hooks_ = std::move(hooks); }

 private:
  // Runs one change of membership at a time, and to its end even if the caller goes away.
  template <class T>
  Async<T> run_exclusive(Async<T> change);
  template <class T>
  Async<> run_with_lock(Async<T> change, io::Promise<T> promise);

  Async<Result<NodeId>> bootstrap_cluster(InitRequest request);
  Async<Result<>> join_cluster(JoinRequest request);
  Async<Result<>> leave_cluster(bool force);
  [[nodiscard]] Result<> check_can_leave(bool force) const;
  Async<Result<>> demote_self();
  Async<Result<>> give_up_files();
  Async<Result<>> adopt_identity(std::string staged_dir, std::string unlock_key);
  Async<Result<>> abandon_cluster();
  Async<Result<>> unlock_manager(std::string key);
  Async<Result<CommandResult>> submit_cluster_update(Submission submission);
  Async<Result<NodeDescription>> describe_unjoined_node();
  Async<Result<>> start_membership(Identity identity);
  Async<Result<NodeId>> start_as_single_manager(Identity identity, ManagerAddresses addresses, Bytes store_key);
  Async<> until_in_session();
  Async<> clean_up();

  // Defined in recovery.cpp.
  Async<Result<NodeId>> force_new_cluster(InitRequest request);
  Async<Result<NodeId>> take_over(Identity identity, NodeId self, ManagerAddresses addresses);
  Async<Result<NodeId>> restore_cluster(RestoreRequest request);
  Async<Result<NodeId>> recover(Identity identity, Node survivor, ManagerAddresses addresses, ha::Keyring keyring);
  Async<Result<bool>> follow_moved_cluster(JoinRequest request);

  DataDir& dir_;
  engine::Client& engine_;
  network::DataPlane& data_plane_;
  agent::Agent& agent_;
  api::ClusterHooks hooks_;
  std::unique_ptr<ClusterMember> member_;
  bool is_locked_ = false;
  std::string identity_error_;
  io::Job cleanup_job_;
  io::Semaphore membership_lock_{1};
  io::JobGroup changes_;
};

template <class T>
Async<T> NodeController::run_exclusive(Async<T> change) {
  const io::Future<T> done;
  changes_.spawn(run_with_lock(std::move(change), done.promise()));
  auto outcome = co_await done;
  co_return outcome;
}

template <class T>
Async<> NodeController::run_with_lock(Async<T> change, io::Promise<T> promise) {
  const auto permit = co_await membership_lock_.acquire();
  auto outcome = co_await change;
  promise.set(std::move(outcome));
}

}  // namespace shoal::app
