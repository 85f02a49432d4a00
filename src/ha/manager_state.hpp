// The state that the parts of a ManagerNode share: its configuration, its store, and the components that run on it.
#pragma once

#include "ha/etcd_supervisor.hpp"
#include "ha/leadership.hpp"
#include "ha/manager_config.hpp"
#include "ha/state_dir.hpp"

namespace shoal::ha {

struct ManagerDependencies {
  NodeId self;
  StateDir& state_dir;
  manager::Prober prober;
  std::function<void(const Diff&)> on_change;  // Called for every change to the snapshot.
  // Saves the configuration durably, sealed with the unlock key if there is one.
  std::function<Async<Result<>>(ManagerConfig, std::string unlock_key)> save;
  // Adds a key to the saved configuration, durably, and changes nothing else.
  std::function<Async<Result<>>(Bytes)> save_store_key;
  std::function<void(Duration)> on_commit;  // Called on the leader, with how long each commit took.
  std::function<void(Actor, io::StreamPtr)> serve_api;
};

struct ManagerState {
  ManagerState(ManagerDependencies given, ManagerConfig saved);

  const NodeId& self() const { return dependencies.self; }
  // ManagerNode documents these two.
  [[nodiscard]] Result<const Snapshot*> snapshot() const;
  [[nodiscard]] Result<> check_quorum() const;
  // A linearizable read: finishes once `snapshot` shows every write that any manager has acknowledged.
  Async<Result<>> read_through_quorum();

  ManagerDependencies dependencies;
  ManagerConfig config;
  Keyring keyring;
  store::EtcdMemberConfig etcd_place;
  store::Etcd etcd;
  ManagerInfos managers;
  io::WakeSignal election_changed;  // Woken when etcd's leader may have changed, or this manager's claim is lost.
  io::Semaphore store_lock{1};      // Held while the store is moved or replaced, and while a key is saved.

  // Each of these three owns coroutines that use the members declared before it, so their order must not change.
  std::optional<EtcdSupervisor> supervisor;  // Present while this manager has an etcd.
  std::optional<PeerTransport> peers;        // Present once there may be other managers.
  std::optional<Leadership> leadership;      // Present while this manager leads.
};

}  // namespace shoal::ha
