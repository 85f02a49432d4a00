// Reconciles one node with its view: containers, engine networks, files and the data plane.
//
// Each task has its own TaskRunner. Beside those, four loops apply the topology to the kernel, resync with the engine,
// remove unused engine networks, and refresh the node's network information. The agent lives as long as the daemon,
// through any number of clusters, and does not know how views reach it.
#pragma once

#include "agent/attachments/attachment_manager.hpp"
#include "agent/engine/engine_watch.hpp"
#include "agent/engine/socket_mounts.hpp"
#include "agent/engine/volume_inventory.hpp"
#include "agent/session/peer_health_check.hpp"
#include "agent/tasks/task_runner.hpp"

namespace shoal::agent {

class Agent {
 public:
  Agent(engine::Client& engine, network::DataPlane& data_plane, AgentOptions agent_options);

  // Refuses a view that is older than the one that this node has acted on.
  [[nodiscard]] Result<> accept(View view);
  void settle(Revision revision);
  // The current view. Null until the manager has sent one, and again after `tear_down`.
  Ptr<View> view() const;
  // The version of the last view that this node applied, perhaps before a restart.
  ViewVersion view_version() const;
  Outbox& outbox() { return context_.outbox; }
  AttachmentManager& attachments() { return attachments_; }
  LocalImages& local_images() { return context_.local_images; }
  engine::Client& engine() { return context_.engine; }
  bool has_router() const { return !context_.data_plane.shared_network(); }
  Instant moved_at() const { return context_.data_plane.moved_at(); }

  // For a node that has left its cluster: removes all that the agent created, and retries until nothing is left or
  // another view arrives.
  void tear_down();
  Async<> until_clean();
  // After `until_clean`: goes back to having no view, as at start-up, and so removes nothing more.
  void forget_view();
  Async<> until_first_view();

  // These two are as in `api::LocalNode`.
  std::map<std::string, std::vector<PortConfig>> exposed_ports() const;
  [[nodiscard]] Result<bool> note_restart(const std::string& container);
  // The engine's log stream of one of this node's tasks.
  Async<Result<engine::Opened>> open_logs(const TaskId& task, const std::string& query);
  // This node's part of `shoal doctor`: compares its view with its engine and its kernel, and changes nothing.
  Async<Diagnosis> examine();

 private:
  void adopt(View view);
  void resync_soon();
  void reconcile_task(const TaskId& task, const std::string& container);
  Async<> keep_network_applied();
  Async<> keep_resyncing();
  Async<> keep_collecting_networks();
  Async<> keep_network_info_current();
  Ptr<Topology> topology_to_apply() const;
  void reconcile_unlinked_tasks();
  Async<Result<>> check_engine(bool is_resync_due);
  Async<Result<>> resync();
  Async<Result<>> collect_networks();
  void report_problems();

  AgentState state_;
  TaskContext context_;
  std::map<TaskId, TaskRunner> runners_;
  AttachmentManager attachments_{context_};
  Ptr<View> applied_view_;  // The last one that the data plane was given.
  bool is_tearing_down_ = false;
  bool is_collected_ = false;  // No container or engine network is left that the view does not have.
  bool is_cleared_ = false;
  bool is_resync_due_ = false;
  std::set<NetworkId> needed_networks_;
  std::optional<NetworkInfo> network_info_;
  Table<Endpoint> unknown_tasks_;
  io::WakeSignal view_changed_;
  io::WakeSignal engine_changed_;
  io::WakeSignal collection_due_;
  io::WakeSignal network_info_due_;
  VolumeInventory volumes_;
  EngineWatch watch_;
  PeerHealthCheck peers_;
  SocketMounts socket_mounts_;
  io::JobGroup loops_;
};

}  // namespace shoal::agent
