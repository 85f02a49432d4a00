#include "model/reports/drain_preview.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<DrainedTask> DrainedTask::fields() {
  return {field<&DrainedTask::slot>("Slot"), field<&DrainedTask::outcome>("Outcome", always),
          field<&DrainedTask::obstacle>("Obstacle"), field<&DrainedTask::volumes>("Volumes"),
          field<&DrainedTask::error>("Error")};
}

}  // namespace shoal
