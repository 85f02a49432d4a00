// The commands of `shoal volume`.
#pragma once

#include <optional>

#include "base/enum.hpp"
#include "model/objects/object.hpp"

namespace shoal {

// Lets the slots of a service that wait for their data start without it.
struct ReleaseVolumes {
  std::string service;                // As the client wrote it.
  std::optional<std::uint64_t> slot;  // If absent, every slot that waits.

  static Fields<ReleaseVolumes> fields();
};

// Stops the tasks that use a volume, and keeps them stopped while it is copied. All three are as the client wrote them.
struct BeginVolumeMove {
  std::string volume;
  std::string to;
  std::string from;  // Needed only if slots on several nodes have a volume of that name.

  static Fields<BeginVolumeMove> fields();
};

// One line of the reply to a move. The last has `error` or `is_done`.
struct MoveProgress {
  std::string message;
  std::uint64_t copied = 0;  // In bytes, of about `total`.
  std::uint64_t total = 0;
  std::string error;
  bool is_done = false;

  static Fields<MoveProgress> fields();
};

enum class MoveStep { renew, start, cancel };
constexpr auto names(MoveStep /*step*/) { return std::array{"renew", "start", "cancel"}; }

// Refused unless the move is still copying, so that nothing starts on a copy that the slots have since left behind.
struct AdvanceVolumeMove {
  VolumeMoveId id;
  MoveStep step = MoveStep::renew;

  static Fields<AdvanceVolumeMove> fields();
};

}  // namespace shoal
