#include "model/volumes/volume_commands.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<ReleaseVolumes> ReleaseVolumes::fields() {
  return {field<&ReleaseVolumes::service>("Service"), field<&ReleaseVolumes::slot>("Slot")};
}

}  // namespace shoal
