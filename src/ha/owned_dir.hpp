// Directories that Shoal may delete. The data directory can hold other programs' files, under names as common as
// `etcd`, so Shoal puts a marker file in each directory that it makes, and deletes none without one. Every call blocks.
#pragma once

#include <string>

#include "base/error.hpp"

namespace shoal::ha {

bool is_owned_dir(const std::string& path);
// Fails if something is at that path that Shoal did not make. An empty directory is no obstacle.
[[nodiscard]] Result<> check_can_own_dir(const std::string& path);
// Marks a directory that is known by other means to be Shoal's.
[[nodiscard]] Result<> adopt_dir(const std::string& path);
// Leaves a directory with only the marker in it, or fails as `check_can_own_dir` does.
[[nodiscard]] Result<> reset_owned_dir(const std::string& path);
// Succeeds, and does nothing, if the directory is missing or is not Shoal's.
[[nodiscard]] Result<> remove_owned_dir(const std::string& path);

}  // namespace shoal::ha
