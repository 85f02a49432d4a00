// A node while it is in one cluster: its identity, its link to the leader, and its office for as long as the cluster
// lists it among the managers.
#pragma once

#include "agent/session/manager_session.hpp"
#include "app/node/data_dir.hpp"
#include "model/membership.hpp"

namespace shoal::app {

// Fails for a node that can be no manager of any cluster.
[[nodiscard]] Result<> check_can_lead(const agent::Agent& agent);
// Whether a node with these addresses could be a further manager.
protocol::PromotionCheckResult promotion_check_of(const Identity& identity, const agent::Agent& agent,
                                                  const ha::StateDir& state_dir);

class ClusterMember {
 public:
  ClusterMember(Identity identity, DataDir& dir, agent::Agent& agent, network::DataPlane& data_plane,
                std::function<void(const Diff&)> on_change);

  // Opens a manager's office. If that fails, it goes on trying in the background.
  Async<> start();

  const NodeId& id() const { return id_; }
  const Identity& identity() const { return identity_; }
  bool is_manager() const;
  // It lasts until the caller next waits.
  [[nodiscard]] Result<ha::ManagerNode*> manager_node() const;
  LocalStatus status() const;
  // Why it has no manager to talk to; empty if it has.
  std::string trouble() const;
  bool is_in_touch() const { return link_.is_in_touch(); }
  Async<> until_in_touch() const { return link_.until_in_touch(); }

  // For a node that has just joined: until it is a manager with a vote, or is known to be a worker.
  Async<Result<>> until_role_settled();
  // Seals or unseals this manager's identity on disk, as the cluster's autolock setting now asks, and saves the
  // store's key if that has been replaced.
  Async<Result<>> follow_autolock();
  // Has it look for its cluster at another address too.
  Async<Result<>> redirect(HostPort manager);
  Async<> say_goodbye() { return link_.say_goodbye(); }

 private:
  std::vector<HostPort> addresses_to_dial() const;
  void learn(const ViewVersion& view_version, ManagerInfos managers);
  void take_view(const View& view);
  void take_change(const Diff& diff);
  void take_refusal(const protocol::Refused& refusal);
  const Snapshot* snapshot() const;

  Async<> keep_following();
  Async<Result<>> follow_role();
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
  std::function<void(const Diff&)> on_change_;
  // These are ahead of `identity_` until that has been saved.
  ManagerInfos managers_;
  std::optional<ViewVersion> managers_stamp_;  // None until the cluster has been heard in this run.
  std::string shut_out_;
  std::string manager_node_error_;
  io::WakeSignal news_;
  io::Semaphore saving_{1};
  std::unique_ptr<ha::ManagerNode> manager_node_;
  agent::ManagerSession link_;
  io::JobGroup loops_;
};

}  // namespace shoal::app
