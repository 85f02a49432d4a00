// The node on which a slot last wrote to its named volumes.
#pragma once

#include <vector>

#include "model/object.hpp"

namespace shoal {

// It goes by the service's name, and so outlasts the service: a stack that is deployed again finds its data.
struct Home {
  HomeId id;  // "<service>.<slot>"
  NodeId node;
  std::vector<std::string> volumes;  // As the spec names them, sorted.
  Timestamp since;
  Revision born = 0;  // Of the task that made it so. An older one in the slot's history cannot undo that.

  bool operator==(const Home&) const = default;
  static Fields<Home> fields();
};

}  // namespace shoal
