// Tells dead nodes from those whose daemon is only silent. Pure.
//
// A node's router answers probes from the kernel, so it is heard for as long as the node can carry traffic. Silence is
// counted in ticks that the manager has lived through, so its own stalls and pauses count against nobody.
#pragma once

#include "model/view/topology.hpp"

namespace shoal::manager {

enum class LivenessState {
  heard,
  silent,     // Its daemon is silent, but the node may well be running its tasks.
  unreached,  // All other nodes are silent too, so it may be the manager that is cut off.
  abandoned,  // Its daemon has been silent for minutes, though its router still answers.
  dead,
};

class FailureDetector {
 public:
  static constexpr Duration tick = 500ms;

  explicit FailureDetector(NodeId self) : self_(std::move(self)) {}

  void record_heartbeat(const NodeId& node);

  // The routers, and perhaps the gateway, to probe during the next tick.
  Probe to_probe() const;
  // Ends the tick, with the replies to its probes. `period` is the cluster's heartbeat period.
  void advance(const Table<Node>& nodes, Duration period, const Probe& replies);

  LivenessState liveness(const NodeId& node) const;

 private:
  struct Record {
    Duration daemon_silence{};
    Duration silence{};  // How long both its daemon and its router have been silent.
    Duration charged{};  // The part of `silence` during which the manager's own link was known to work.
    bool has_router = false;
    bool is_router_proven = false;  // The router has answered once, so its silence means something.
    LivenessState liveness = LivenessState::heard;
  };

  bool is_alone(Duration for_at_least) const;
  static LivenessState liveness_of(const Record& record, Duration period);

  NodeId self_;
  std::map<NodeId, Record> records_;  // One for each node that is not fenced.
  Duration time_alone_{};
  int gateway_tries_ = 0;
  bool is_gateway_proven_ = false;
};

}  // namespace shoal::manager
