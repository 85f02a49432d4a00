#include "model/volumes/volume_commands.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<ReleaseVolumes> ReleaseVolumes::fields() {
  return {field<&ReleaseVolumes::service>("Service"), field<&ReleaseVolumes::slot>("Slot")};
}

Fields<BeginVolumeMove> BeginVolumeMove::fields() {
  return {field<&BeginVolumeMove::volume>("Volume"), field<&BeginVolumeMove::to>("To"),
          field<&BeginVolumeMove::from>("From")};
}

Fields<MoveProgress> MoveProgress::fields() {
  return {field<&MoveProgress::message>("Message"), field<&MoveProgress::copied>("Copied"),
          field<&MoveProgress::total>("Total"), field<&MoveProgress::error>("Error"),
          field<&MoveProgress::is_done>("Done")};
}

Fields<AdvanceVolumeMove> AdvanceVolumeMove::fields() {
  return {field<&AdvanceVolumeMove::id>("ID"), field<&AdvanceVolumeMove::step>("Step")};
}

}  // namespace shoal
