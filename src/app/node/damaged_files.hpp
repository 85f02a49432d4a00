// The directory damaged/ in the data directory. A file that Shoal cannot read is moved there instead of being deleted
// or overwritten, because someone may still be able to rescue it. The calls block.
#pragma once

#include "base/error.hpp"
#include "model/finding.hpp"

namespace shoal::app {

inline std::string damaged_dir_of(const std::string& data_dir) { return data_dir + "/damaged"; }

// Moves those of the paths that exist, in this order, into a new numbered directory there, and returns its path.
[[nodiscard]] Result<std::string> set_aside(const std::string& data_dir, const std::vector<std::string>& paths);

// What is set aside holds keys, which autolock does not cover, so the doctor reports it until it is removed.
std::optional<Finding> examine_damaged_dir(const std::string& data_dir);

}  // namespace shoal::app
