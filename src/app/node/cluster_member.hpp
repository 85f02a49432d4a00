// A node while it is in one cluster: its identity, its session with the leader, and its ManagerNode for as long as the
// cluster lists it as a manager.
//
// Views and store changes only update the list of managers. One loop compares that list with the saved identity, and
// promotes or demotes the node, saves the identity and applies autolock. It retries any step that fails.
#pragma once

#include "agent/session/manager_session.hpp"
#include "api/backend.hpp"
#include "app/node/data_dir.hpp"
#include "model/membership.hpp"

namespace shoal::app {

// Whether a node with this identity could be promoted to an additional manager.
protocol::PromotionCheckResult promotion_check_of(const Identity& identity, const agent::Agent& agent,
                                                  const ha::StateDir& state_dir);

class ClusterMember {
 public:
  ClusterMember(Identity identity, DataDir& dir, agent::Agent& agent, network::DataPlane& data_plane,
                const api::ClusterHooks& hooks);

  // Starts the background loops, and on a manager opens the ManagerNode. If that fails, the loops retry it.
  Async<> start();

  const NodeId& id() const { return id_; }
  const Identity& identity() const { return identity_; }
  bool is_manager() const;
  // The pointer is valid until the caller next suspends.
  [[nodiscard]] Result<ha::ManagerNode*> manager_node() const;
  LocalStatus status() const;
  // Why this node has no manager to talk to; empty if it has one.
  std::string connection_problem() const;
  std::optional<Duration> clock_skew() const { return session_.clock_skew(); }
  bool has_leader_contact() const { return session_.has_leader_contact(); }
  Async<> until_leader_contact() const { return session_.until_leader_contact(); }

  agent::AuditQueue& audit_queue() { return session_.audit_queue(); }
  Async<Result<io::StreamPtr>> read_cluster() const { return session_.read_cluster(); }

  // After a join with a manager token, waits until this node is a voting manager. Returns at once for a worker.
  Async<Result<>> until_role_settled();
  // Seals or unseals this manager's identity on disk, as the cluster's autolock setting now asks, and saves the
  // store's key if that has been replaced.
  Async<Result<>> reconcile_autolock();
  // Replaces the address that this node joined through, and dials again.
  Async<Result<>> redirect(HostPort manager);
  Async<> notify_leaving() { return session_.notify_leaving(); }

 private:
  std::vector<HostPort> addresses_to_dial() const;
  void update_managers(const ViewVersion& view_version, ManagerInfos managers);
  void handle_view(const View& view);
  void handle_change(const Diff& diff);
  void handle_refusal(const protocol::Refused& refusal);
  const Snapshot* snapshot() const;

  Async<> reconcile_loop();
  Async<Result<>> reconcile_role();
  Async<Result<>> become_manager();
  Async<Result<>> become_worker();
  Async<> open_manager_node();
  Async<> watch_for_recovery();
  Async<Result<>> edit_identity(std::function<void(Identity&)> edit);

  Identity identity_;
  NodeId id_;
  DataDir& dir_;
  agent::Agent& agent_;
  network::DataPlane& data_plane_;
  const api::ClusterHooks& hooks_;
  // `managers_` and `evicted_reason_` are newer than their copies in `identity_` until that has been saved.
  ManagerInfos managers_;
  std::optional<ViewVersion> managers_version_;  // Absent until the first update since the daemon started.
  std::string evicted_reason_;
  std::string manager_node_error_;
  std::string fault_when_demoted_;  // Why its etcd did not work when this node last ceased to be a manager.
  io::WakeSignal role_changed_;
  io::Semaphore save_lock_{1};
  std::unique_ptr<ha::ManagerNode> manager_node_;
  agent::ManagerSession session_;
  io::JobGroup loops_;
};

}  // namespace shoal::app
