// The features that a command needs of the leader, and that a task needs of its node. An older daemon skips the fields
// that it does not know, so these checks are all that keeps it from silently dropping part of a request.
#pragma once

#include <vector>

#include "model/command.hpp"
#include "model/objects/release.hpp"
#include "model/objects/task.hpp"

namespace shoal {

// The command must be refused if the leader lacks one of these.
std::vector<Feature> leader_features(const Command& command);

// The scheduler prefers nodes that have these, and never uses a node that lacks one for which `is_required` holds.
std::vector<Feature> node_features(const TaskTemplate& task_template);

// Whether a label would stop being honoured if a manager of 0.1.0 took the lead.
bool needs_upgraded_managers(const Labels& service_labels);

// False for a feature that only adds a check to specs that 0.1.0 accepts. Such specs must still run on 0.1.0 nodes.
constexpr bool is_required(Feature feature) { return feature != Feature::volume_options_check; }

}  // namespace shoal
