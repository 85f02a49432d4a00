// The commands of `shoal volume`.
#pragma once

#include <optional>

#include "model/objects/object.hpp"

namespace shoal {

// Lets the slots of a service that wait for their data start without it.
struct ReleaseVolumes {
  std::string service;                // As the client wrote it.
  std::optional<std::uint64_t> slot;  // If absent, every slot that waits.

  static Fields<ReleaseVolumes> fields();
};

}  // namespace shoal
