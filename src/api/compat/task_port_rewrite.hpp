// The engine learns a running container's ports from its bridge, and a task on an overlay is on none. These functions
// put the task's exposed and host-mode ports into the engine's descriptions of its container, where Swarm has them.
#pragma once

#include "api/filters/filters.hpp"
#include "base/json.hpp"
#include "model/view/topology.hpp"

namespace shoal::api {

void add_task_ports_to_listed(Json& container, const Topology& topology, const std::vector<PortConfig>& exposed);
void add_task_ports_to_inspected(Json& container, const Topology& topology);

// The `publish` and `expose` filters of a list of containers, which must be applied after the ports have been added.
class PortFilter {
 public:
  // Takes both keys out of `filters`. Nothing if there is neither, or if a value is malformed, which the engine
  // is then left to report.
  static std::optional<PortFilter> take_from(Filters& filters);

  bool allows(const Json& listed_container) const;

 private:
  struct Range {
    std::string field;  // Of a listed port.
    std::string protocol;
    std::uint16_t first = 0;
    std::uint16_t last = 0;
  };

  std::vector<Range> ranges_;
};

}  // namespace shoal::api
