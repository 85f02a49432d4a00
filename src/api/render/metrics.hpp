// Prometheus' text format. Pure: every figure is read off the state, so all managers agree, across restarts too.
#pragma once

#include "model/membership.hpp"
#include "model/state/snapshot.hpp"
#include "model/view/topology.hpp"

namespace shoal::api {

struct Measured {
  std::string_view version;
  LocalStatus status;
  const Topology* topology = nullptr;  // Null on a node in no cluster.
  const Snapshot* snapshot = nullptr;  // Null on any node but a manager.
  Timestamp now;
};

std::string render_metrics(const Measured& measured);

}  // namespace shoal::api
