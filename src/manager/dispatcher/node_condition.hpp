// What a node's state should be, given all that the manager knows of it. Pure.
//
//   ready     it gets new tasks
//   unknown   it keeps its tasks, and gets no new ones: its daemon or its engine is silent, or it is coming back
//   down      its tasks are replaced
#pragma once

#include "manager/dispatcher/failure_detector.hpp"
#include "protocol/messages.hpp"

namespace shoal::manager {

struct NodeObservation {
  LivenessState liveness = LivenessState::heard;
  const protocol::NodeReport* report = nullptr;  // Null unless the node is connected.
  bool has_current_view = false;                 // It has applied a view from this session.
  bool is_stopping_tasks = false;
  bool is_receiving_view = false;  // A long view is still on its way to it.
  bool refuses_store = false;      // It has no session, because the store is an older copy.
  Duration time_in_session{};
  bool runs_replica_with_local_data = false;  // Only looked up for a node that is abandoned.
};

struct NodeCondition {
  NodeState state = NodeState::unknown;
  std::string message;
  bool fenced = false;

  static NodeCondition of(const Node& node) { return {node.status.state, node.status.message, node.fenced}; }
  bool operator==(const NodeCondition&) const = default;
};

NodeCondition compute_node_condition(const NodeCondition& before, const NodeObservation& observation);

}  // namespace shoal::manager
