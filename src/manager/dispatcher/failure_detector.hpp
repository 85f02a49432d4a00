// Tells dead nodes from those whose daemon is only silent. Pure.
//
// A node's router answers probes from the kernel, so it is heard for as long as the node can carry traffic. Silence is
// counted in ticks that the manager has lived through, so its own stalls and pauses count against nobody.
#pragma once

#include "model/view/topology.hpp"

namespace shoal::manager {

enum class LivenessState {
  heard,
  silent,     // Its daemon is, but the node may well be running its tasks.
  unreached,  // So are all the others, so it may be the manager that is cut off.
  abandoned,  // Its daemon has been silent for minutes, though its router still answers.
  dead,
};

class FailureDetector {
 public:
  static constexpr Duration tick = 500ms;

  explicit FailureDetector(NodeId self) : self_(std::move(self)) {}

  void hear(const NodeId& node);

  // Whom to probe during the next tick.
  Probe to_probe() const;
  // Ends that tick. `nodes` are the cluster's, and `period` its heartbeat period.
  void advance(const Table<Node>& nodes, Duration period, const Probe& replies);

  LivenessState verdict(const NodeId& node) const;

 private:
  struct Record {
    Duration daemon_silence{};
    Duration silence{};  // Of both its daemon and its router.
    Duration charged{};  // The part of that during which the manager could be sure of its own link.
    bool has_router = false;
    bool is_router_proven = false;  // Only then does the router's silence mean anything.
    LivenessState verdict = LivenessState::heard;
  };

  bool is_alone(Duration for_at_least) const;
  static LivenessState judge(const Record& record, Duration period);

  NodeId self_;
  std::map<NodeId, Record> records_;  // Of the nodes that are not fenced.
  Duration time_alone_{};
  int gateway_tries_ = 0;
  bool is_gateway_proven_ = false;
};

}  // namespace shoal::manager
