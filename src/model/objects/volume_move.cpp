#include "model/objects/volume_move.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<VolumeMove> VolumeMove::fields() {
  return {field<&VolumeMove::id>("ID"),       field<&VolumeMove::volumes>("Volumes"),
          field<&VolumeMove::slots>("Slots"), field<&VolumeMove::from>("From"),
          field<&VolumeMove::to>("To"),       field<&VolumeMove::stage>("Stage"),
          field<&VolumeMove::began>("Began"), field<&VolumeMove::deadline>("Deadline")};
}

}  // namespace shoal
