// Renders metrics in Prometheus' text format. The gauges are computed from the state, so all managers agree on them.
// The counters and histograms are this daemon's own.
#pragma once

#include "api/render/activity.hpp"
#include "model/conntrack_usage.hpp"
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
  const Activity& activity;
  std::optional<ConntrackUsage> conntrack;
};

std::string render_metrics(const MetricsInput& input);

}  // namespace shoal::api
