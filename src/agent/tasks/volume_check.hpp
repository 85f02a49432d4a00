// The engine mounts an existing volume whatever driver and options a container asks for. A task that was meant to write
// to a file server would then write to the node's disk, or to another share.
#pragma once

#include "engine/volumes.hpp"
#include "model/objects/mount.hpp"

namespace shoal::agent {

// A mount that names no driver and no options takes the volume as it is.
[[nodiscard]] Result<> compare_volume(const Mount& mount, const engine::Volume& existing);

// Fails if one of the mounts' volumes exists and is not what the mount describes.
Async<Result<>> check_volumes(engine::Client& engine, std::vector<Mount> mounts);

}  // namespace shoal::agent
