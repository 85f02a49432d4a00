// `shoal volume`.
#pragma once

#include "app/cli/daemon_address.hpp"
#include "model/volumes/volume_commands.hpp"

namespace shoal::app {

Async<Result<>> list_volumes(DaemonAddress daemon, bool json);
// `target` is SERVICE or SERVICE.SLOT.
Async<Result<>> release_volumes(DaemonAddress daemon, std::string target);
// Prints the progress. Ending the command cancels the move.
Async<Result<>> move_volume(DaemonAddress daemon, BeginVolumeMove request);
Async<Result<>> remove_volume_copies(DaemonAddress daemon, std::vector<std::string> volumes, std::string node);

}  // namespace shoal::app
