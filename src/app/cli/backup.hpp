// `shoal backup` and `shoal restore`.
#pragma once

#include "app/cli/daemon_address.hpp"
#include "model/membership.hpp"

namespace shoal::app {

// The file is replaced whole or not at all, and only its owner can read it.
Async<Result<>> run_backup(DaemonAddress daemon, std::string file);

// Reads the unlock key from standard input, if the backup needs one.
Async<Result<>> run_restore(DaemonAddress daemon, std::string file, NodeAddresses addresses);

}  // namespace shoal::app
