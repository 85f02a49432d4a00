#include "model/objects/volume.hpp"

#include <algorithm>
#include <array>

#include "base/codec.hpp"

namespace shoal {

bool is_shared_storage(const Driver& driver) {
  if (!driver.name.empty() && driver.name != local_volume_driver) return true;
  constexpr std::array<std::string_view, 8> network_file_systems{"nfs",  "nfs4",      "cifs",   "smb3",
                                                                 "ceph", "glusterfs", "lustre", "beegfs"};
  const auto type = driver.options.find("type");
  return type != driver.options.end() && std::ranges::count(network_file_systems, type->second) > 0;
}

const NodeVolume* find_volume(const std::vector<NodeVolume>& volumes, std::string_view name) {
  const auto found = std::ranges::lower_bound(volumes, name, {}, &NodeVolume::name);
  return found != volumes.end() && found->name == name ? &*found : nullptr;
}

Fields<NodeVolume> NodeVolume::fields() {
  return {field<&NodeVolume::name>("Name"), field<&NodeVolume::driver>("Driver"),
          field<&NodeVolume::is_shared>("Shared"), field<&NodeVolume::is_missing>("Missing"),
          field<&NodeVolume::stack>("Stack")};
}

Fields<VolumeReport> VolumeReport::fields() {
  return {field<&VolumeReport::present>("Present"), field<&VolumeReport::removed>("Removed")};
}

}  // namespace shoal
