// Finds the nodes that are slow to apply their views, so that other nodes' tasks stop waiting for them. Pure.
//
// A node is given one revision to reach at a time, and its lag is how long it has been connected without reaching that.
// The lag outlasts a session, so a node that keeps reconnecting is not waited for anew each time. As in the failure
// detector, time is counted in ticks that the manager has lived through.
#pragma once

#include <map>

#include "model/objects/object.hpp"

namespace shoal::manager {

class LagTracker {
 public:
  // As long as a task waits for a revision to settle.
  static constexpr Duration max_lag = 2s;

  // Ends a tick for a connected node, which has applied `confirmed` while the cluster is at `current`.
  void advance(const NodeId& node, Revision confirmed, Revision current, Duration tick);
  void forget(const NodeId& node) { records_.erase(node); }

  Duration lag(const NodeId& node, Revision confirmed) const;
  bool is_lagging(const NodeId& node, Revision confirmed) const { return lag(node, confirmed) >= max_lag; }

 private:
  struct Record {
    Revision awaited = 0;
    Duration lag{};
  };

  std::map<NodeId, Record> records_;
};

}  // namespace shoal::manager
