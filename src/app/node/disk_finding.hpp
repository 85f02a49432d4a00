// The doctor's look at the disk of the data folder. A lone manager with a full disk otherwise seems well, although it
// can start no task.
#pragma once

#include "model/finding.hpp"

namespace shoal::app {

// A finding if that disk is full. It names no node.
std::optional<Finding> examine_disk(const std::string& data_dir);

}  // namespace shoal::app
