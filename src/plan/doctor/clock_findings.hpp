// The doctor's findings for wall clocks that disagree.
#pragma once

#include "model/finding.hpp"

namespace shoal::plan {

struct NodeClock {
  std::string hostname;
  Duration skew{};  // How far it is ahead of the leader's.
};

// Names each node whose clock is over a minute from the median one, so a leader is named if it is the odd one out.
Findings examine_clocks(std::vector<NodeClock> clocks);

// For a node that can compare its clock only with the leader's.
std::optional<Finding> examine_own_clock(Duration skew);

}  // namespace shoal::plan
