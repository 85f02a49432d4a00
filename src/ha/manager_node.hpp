// Everything that a node runs because it is a manager. This class only wires its parts together:
//
//   leader_election      leads while this manager's etcd does
//   store_migration      opens the store, and moves it from SQLite to etcd
//   store_key_rotation   replaces the key that encrypts the store
//   leader_client        takes clients' calls to the leader
//   peer_service         serves the calls of other managers
#pragma once

#include "ha/leader_client.hpp"
#include "ha/peer_service.hpp"
#include "manager/control_server.hpp"

namespace shoal::ha {

// Binds the control port, on which a manager accepts its nodes' connections.
[[nodiscard]] Result<io::ListenerPtr> listen_for_nodes(const HostPort& address);

// Fails if this machine cannot be one of several managers at that address: it lacks etcd, or a port is taken.
[[nodiscard]] Result<> check_can_manage(const HostPort& listen);

class ManagerNode {
 public:
  using Dependencies = ManagerDependencies;

  static Async<Result<std::unique_ptr<ManagerNode>>> open(Dependencies dependencies, ManagerConfig config);
  ManagerNode(Dependencies dependencies, ManagerConfig config);

  // Gives the addresses and peer certificates of all managers.
  void set_managers(ManagerInfos managers);

  // The stored state, as far as this manager knows it. The pointer is valid until the caller next waits.
  [[nodiscard]] Result<const Snapshot*> snapshot() const { return state_.snapshot(); }
  // Fails if a call would fail at once, because there is no leader or this manager cannot use its store.
  [[nodiscard]] Result<> check_quorum() const { return state_.check_quorum(); }

  // Why this manager's own etcd does not work; empty if it does, or if only a leader is lacking.
  std::string local_fault() const;

  // The key that `snapshot` was decrypted with.
  const Bytes& store_key() const { return state_.keyring.in_use(); }

  // The callers of the next six may outlive this object, and then get an error.

  // Finishes once `snapshot` shows every write that any manager has acknowledged.
  Async<Result<>> catch_up() { return detached_calls_.run(state_.read_through_quorum()); }
  Async<Result<CommandResult>> submit(Submission submission) {
    return detached_calls_.run(leader_client_.submit(std::move(submission)));
  }
  Async<Result<io::StreamPtr>> open_logs(TaskId task, std::string query) {
    return detached_calls_.run(leader_client_.open_stream(protocol::SendLogs{{}, std::move(task), std::move(query)}));
  }
  Async<Result<io::StreamPtr>> connect_node(NodeId node) {
    return detached_calls_.run(leader_client_.open_stream(protocol::ConnectNode{{}, std::move(node)}));
  }
  Async<Result<Diagnosis>> diagnose() { return detached_calls_.run(leader_client_.diagnose()); }
  // To be awaited before a clean stop, so that the other managers need no election. It takes 10 s at most.
  Async<Result<>> step_down();

  Async<> until_idle() { return detached_calls_.until_idle(); }

 private:
  Async<Result<>> start();

  // The components in `state_` own coroutines that run in the five parts below, and are cancelled only after those
  // parts have been destroyed. So a local of such a coroutine may refer to `state_`, but not to a part's own members.
  ManagerState state_;
  StoreKeyRotation key_rotation_;
  LeaderElection election_;
  StoreMigration migration_;
  PeerService peer_service_;
  LeaderClient leader_client_;
  std::optional<manager::ControlServer> control_server_;
  io::DetachedCalls detached_calls_;
};

}  // namespace shoal::ha
