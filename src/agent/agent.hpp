// Makes one node equal to its view: containers, engine networks, files and the data plane.
//
// It lives as long as the daemon, through any number of clusters, and knows nothing of how views reach it.
#pragma once

#include "agent/engine_watch.hpp"
#include "agent/guests.hpp"
#include "agent/peer_watch.hpp"
#include "agent/socket_mounts.hpp"
#include "agent/task_runner.hpp"
#include "agent/volume_inventory.hpp"

namespace shoal::agent {

class Agent {
 public:
  Agent(engine::Client& engine, network::DataPlane& data_plane, Surroundings surroundings);

  // Refuses a view that is older than the one that this node has acted on.
  [[nodiscard]] Result<> accept(View view);
  void settle(Revision revision);
  // Null until there is one, and again after `stand_down`.
  Ptr<View> view() const;
  // Of the view that it has acted on, perhaps before a restart.
  Stamp stamp() const;
  Outbox& outbox() { return workshop_.outbox; }
  Guests& guests() { return guests_; }
  bool has_router() const { return !workshop_.data_plane.shared_network(); }
  Instant moved_at() const { return workshop_.data_plane.moved_at(); }

  // For a node that is no longer in its cluster: removes all that it made, retrying until that is seen to hold or
  // another view arrives.
  void stand_down();
  Async<> until_clean();
  Async<> until_first_view();

  // The engine's log stream of one of this node's tasks.
  Async<Result<engine::Opened>> open_logs(const TaskId& task, const std::string& query);
  // This node's part of `shoal doctor`: compares its view with its engine and its kernel, and changes nothing.
  Async<Diagnosis> examine();

 private:
  void adopt(View view);
  void survey_soon();
  void look_at(const TaskId& task, const std::string& container);
  Async<> keep_network_applied();
  Async<> keep_surveying();
  Async<> keep_sweeping();
  Async<> keep_reach_current();
  Ptr<Topology> topology_to_apply() const;
  void look_at_unlinked_tasks();
  Async<Result<>> check_engine(bool is_survey_due);
  Async<Result<>> survey();
  Async<Result<>> sweep();
  void report_problems();

  Workshop workshop_;
  std::map<TaskId, TaskRunner> runners_;
  Guests guests_{workshop_};
  bool is_standing_down_ = false;
  bool is_swept_ = false;  // No container or engine network is left that the view does not have.
  bool is_cleared_ = false;
  bool is_survey_due_ = false;
  std::set<NetworkId> needed_networks_;
  std::optional<Reach> reach_;
  Table<Endpoint> strays_;
  io::Nudge view_changed_;
  io::Nudge engine_changed_;
  io::Nudge sweep_due_;
  io::Nudge reach_due_;
  VolumeInventory volumes_;
  EngineWatch watch_;
  PeerWatch peers_;
  SocketMounts socket_mounts_;
  io::Jobs loops_;
};

}  // namespace shoal::agent
