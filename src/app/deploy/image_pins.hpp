// Pins the images of a deploy that no registry has to their IDs on the daemon's engine.
#pragma once

#include <set>

#include "app/cli/daemon_address.hpp"
#include "app/deploy/stack_file.hpp"
#include "model/command.hpp"

namespace shoal::app {

// It pins the file's local images, and each other image that no registry resolved and that the engine did not get from
// one. A pulled image is left alone, because the registry may have a newer one by now.
//
// Returns the images that are left without a digest or an ID.
Async<Result<std::set<std::string>>> pin_local_images(DaemonAddress daemon, DeployStack& deploy, const StackFile& file);

}  // namespace shoal::app
