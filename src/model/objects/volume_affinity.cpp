#include "model/objects/volume_affinity.hpp"

#include "base/codec.hpp"

namespace shoal {

VolumeAffinityId affinity_id(std::string_view service, std::uint64_t slot) {
  return {fmt::format("{}.{}", service, slot)};
}

std::string_view service_name_of(const VolumeAffinity& affinity) {
  const std::string_view id = affinity.id.text.view();
  return id.substr(0, id.rfind('.'));
}

Fields<VolumeAffinity> VolumeAffinity::fields() {
  return {
      field<&VolumeAffinity::id>("ID"),
      field<&VolumeAffinity::node>("NodeID"),
      field<&VolumeAffinity::volumes>("Volumes"),
      field<&VolumeAffinity::since>("Since"),
      field<&VolumeAffinity::created_revision>("Born"),
      field<&VolumeAffinity::hostname>("Hostname"),
      field<&VolumeAffinity::volume_names>("VolumeNames"),
      field<&VolumeAffinity::bind_sources>("BindSources"),
      field<&VolumeAffinity::former_hosts>("FormerHosts"),
      field<&VolumeAffinity::is_released>("Released"),
  };
}

}  // namespace shoal
