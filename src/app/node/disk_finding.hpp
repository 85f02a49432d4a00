// The doctor's check of the disk that holds the data directory. Without it, a single manager with a full disk would
// seem healthy although it can start no task.
#pragma once

#include "model/finding.hpp"

namespace shoal::app {

// Returns a finding if the disk is full. The caller fills in the node's name.
std::optional<Finding> examine_disk(const std::string& data_dir);

}  // namespace shoal::app
