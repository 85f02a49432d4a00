// What a container mounts. The engine takes the same JSON as a service does.
#pragma once

#include <optional>
#include <vector>

#include "base/enum.hpp"
#include "model/objects/object.hpp"

namespace shoal {

enum class MountType { bind, volume, tmpfs, npipe, image, cluster };
constexpr auto names(MountType /*type*/) { return std::array{"bind", "volume", "tmpfs", "npipe", "image", "cluster"}; }

struct BindOptions {
  std::string propagation;
  bool non_recursive = false;
  bool create_mountpoint = false;
  bool read_only_non_recursive = false;
  bool read_only_force_recursive = false;

  bool operator==(const BindOptions&) const = default;
  static Fields<BindOptions> fields();
};

struct VolumeOptions {
  bool no_copy = false;
  Labels labels;
  std::string subpath;
  std::optional<Driver> driver;

  bool operator==(const VolumeOptions&) const = default;
  static Fields<VolumeOptions> fields();
};

struct TmpfsOptions {
  std::int64_t size_bytes = 0;
  std::uint32_t mode = 0;
  std::vector<std::vector<std::string>> options;

  bool operator==(const TmpfsOptions&) const = default;
  static Fields<TmpfsOptions> fields();
};

struct ImageOptions {
  std::string subpath;

  bool operator==(const ImageOptions&) const = default;
  static Fields<ImageOptions> fields();
};

struct Mount {
  MountType type = MountType::bind;
  std::string source;
  std::string target;
  bool read_only = false;
  std::optional<BindOptions> bind;
  std::optional<VolumeOptions> volume;
  std::optional<TmpfsOptions> tmpfs;
  std::optional<ImageOptions> image;

  bool operator==(const Mount&) const = default;
  static Fields<Mount> fields();
};

inline bool is_named_volume(const Mount& mount) { return mount.type == MountType::volume && !mount.source.empty(); }

}  // namespace shoal
