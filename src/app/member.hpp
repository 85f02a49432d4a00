// A node while it is in one cluster: its identity, its link to the manager, and the manager itself if it is that.
#pragma once

#include "agent/manager_link.hpp"
#include "app/data_folder.hpp"
#include "manager/manager.hpp"
#include "model/membership.hpp"

namespace shoal::app {

class Member {
 public:
  Member(Identity identity, DataFolder& folder, agent::Agent& agent, network::DataPlane& data_plane,
         std::function<void(const Diff&)> on_change);

  // For a manager: after an init, or else from its data folder. If that fails, it goes on trying in the background.
  void start_manager(store::Store store, io::ListenerPtr listener);
  Async<> resume_manager();

  const NodeId& id() const { return id_; }
  bool is_manager() const { return identity_.manager.has_value(); }
  [[nodiscard]] Result<manager::Manager*> manager();
  LocalStatus status() const;
  // Why it has no manager to talk to; empty if it has.
  std::string trouble() const;
  Async<> say_goodbye() { return link_.say_goodbye(); }
  // Seals or unseals this manager's identity on disk, as the cluster's autolock setting now asks.
  Async<Result<>> follow_autolock();

 private:
  Async<> try_to_start_manager();
  Async<> keep_trying();
  Async<Result<>> save_renewed(protocol::Credentials credentials);
  Async<Result<>> edit_identity(std::function<void(Identity&)> edit);

  Identity identity_;
  NodeId id_;
  DataFolder& folder_;
  agent::Agent& agent_;
  network::DataPlane& data_plane_;
  std::function<void(const Diff&)> on_change_;
  std::optional<manager::Manager> manager_;
  std::string manager_error_;
  io::Semaphore saving_{1};
  io::Job retrying_;
  agent::ManagerLink link_;
};

// Where a manager takes its nodes' connections.
[[nodiscard]] Result<io::ListenerPtr> listen_for_nodes(const HostPort& address);

}  // namespace shoal::app
