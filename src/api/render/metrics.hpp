// Renders metrics in Prometheus' text format. Every figure is computed from the state rather than counted over time, so
// all managers agree, also across restarts.
#pragma once

#include "model/membership.hpp"
#include "model/state/snapshot.hpp"
#include "model/view/topology.hpp"

namespace shoal::api {

struct MetricsInput {
  std::string_view version;
  LocalStatus status;
  const Topology* topology = nullptr;  // Null on a node in no cluster.
  const Snapshot* snapshot = nullptr;  // Null on any node but a manager.
  Timestamp now;
};

std::string render_metrics(const MetricsInput& input);

}  // namespace shoal::api
