#include "model/objects/mount.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<BindOptions> BindOptions::fields() {
  return {
      field<&BindOptions::propagation>("Propagation"),
      field<&BindOptions::non_recursive>("NonRecursive"),
      field<&BindOptions::create_mountpoint>("CreateMountpoint"),
      field<&BindOptions::read_only_non_recursive>("ReadOnlyNonRecursive"),
      field<&BindOptions::read_only_force_recursive>("ReadOnlyForceRecursive"),
  };
}

Fields<VolumeOptions> VolumeOptions::fields() {
  return {
      field<&VolumeOptions::no_copy>("NoCopy"),
      field<&VolumeOptions::labels>("Labels"),
      field<&VolumeOptions::subpath>("Subpath"),
      field<&VolumeOptions::driver>("DriverConfig"),
  };
}

Fields<TmpfsOptions> TmpfsOptions::fields() {
  return {
      field<&TmpfsOptions::size_bytes>("SizeBytes"),
      field<&TmpfsOptions::mode>("Mode"),
      field<&TmpfsOptions::options>("Options"),
  };
}

Fields<ImageOptions> ImageOptions::fields() { return {field<&ImageOptions::subpath>("Subpath")}; }

Fields<Mount> Mount::fields() {
  return {
      field<&Mount::type>("Type"),          field<&Mount::source>("Source"),
      field<&Mount::target>("Target"),      field<&Mount::read_only>("ReadOnly"),
      field<&Mount::bind>("BindOptions"),   field<&Mount::volume>("VolumeOptions"),
      field<&Mount::tmpfs>("TmpfsOptions"), field<&Mount::image>("ImageOptions"),
  };
}

}  // namespace shoal
