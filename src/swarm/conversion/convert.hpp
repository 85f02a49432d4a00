// Turns a Swarm's state into Shoal's, with every ID kept, and says what stands in the way.
#pragma once

#include "model/state/snapshot.hpp"
#include "plan/context.hpp"
#include "swarm/export.hpp"
#include "swarm/node_survey.hpp"

namespace shoal::swarm {

struct Conversion {
  Snapshot state;      // Its nodes have no keys yet. It must not be used if there are obstacles.
  Findings obstacles;  // What would be lost or misread.
  Findings restarts;   // The services whose running tasks cannot be adopted.
  Findings warnings;
  // The containers that each node keeps. Their links are only those on Swarm's overlays: one with an address goes over
  // to Shoal's network, and one without is dropped. The container of a task that is not listed is removed.
  std::map<NodeId, std::vector<EngineContainer>> kept;
};

Conversion convert(const Export& swarm, const NodeSurveys& surveys, const plan::Context& context);

}  // namespace shoal::swarm
