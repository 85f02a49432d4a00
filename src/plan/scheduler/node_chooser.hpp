// Chooses nodes for the tasks of one task template that are free to go anywhere.
//
// The ranking leaves out the tasks that are being replaced, so an update keeps the spread. A stop-first task may count
// on what its predecessor holds. A start-first task does so only if no other node has room, or is about to have it.
#pragma once

#include <functional>

#include "plan/decision.hpp"
#include "plan/scheduler/filters.hpp"
#include "plan/scheduler/spreader.hpp"
#include "plan/scheduler/volume_preference.hpp"

namespace shoal::plan {

class NodeChooser {
 public:
  // A node's load, with the tasks that the scheduler has added since the snapshot.
  using LoadOn = std::function<const NodeLoad&(const NodeId&)>;

  // `has_successors` says that some of the tasks have a predecessor.
  NodeChooser(const Snapshot& snapshot, const TaskTemplate& task_template, const NodeFilter& node_filter,
              LoadOn load_on, PreferredNodes preferred, bool has_successors, Timestamp now);

  // Null if no node can take the task, other than those that are `barred`.
  const Node* choose(const Task& task, const std::vector<NodeId>& barred = {});
  // Call this once the node's load includes the task that was chosen for it.
  void note_assignment(const Node& node);
  std::string describe_refusals() const { return describe_filter_reasons(filter_reasons_); }

 private:
  void count_outgoing_tasks();
  void read_rejections();
  void consider(const Node& node);
  Candidate candidate_for(const Node& node) const;
  const Node* best_outside(const std::vector<NodeId>& avoided);
  const Node* node_freed_by_predecessor(const Task& task) const;
  bool is_room_being_made();

  const Snapshot& snapshot_;
  const TaskTemplate& task_template_;
  const NodeFilter& node_filter_;
  LoadOn load_on_;
  PreferredNodes preferred_;
  Timestamp failures_since_;
  Spreader spreader_;
  std::map<FilterReason, std::size_t> filter_reasons_;
  std::map<NodeId, std::int64_t> outgoing_;  // How many of the service's tasks on each node have a successor.
  std::set<NodeId> rejecting_;
  std::map<std::string, Timestamp> system_rejected_at_;
  std::optional<bool> is_room_being_made_;
};

}  // namespace shoal::plan
