// The saved form of a topology: a line with the whole of it, and then a line for each later change. Pure.
//
// Saving a change therefore costs in proportion to the change. A last line that was cut short is ignored.
#pragma once

#include "model/view/topology.hpp"

namespace shoal::network {

// The text to append to the saved form of `before`. Nothing if the change needs the whole topology to be saved again.
std::optional<std::string> topology_log_entry(const Topology& before, const Topology& after);

class TopologyLogReader {
 public:
  // If the text starts with what the last call read, only the rest is parsed.
  [[nodiscard]] Result<Ptr<Topology>> read(std::string text);

 private:
  std::string parsed_;
  Topology topology_;
};

}  // namespace shoal::network
