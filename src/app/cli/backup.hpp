// `shoal backup` and `shoal restore`.
#pragma once

#include "io/async/async.hpp"
#include "model/membership.hpp"

namespace shoal::app {

// The file is replaced whole or not at all, and only its owner can read it.
Async<Result<>> run_backup(std::string socket, std::string file);

// Reads the unlock key from standard input, if the backup needs one.
Async<Result<>> run_restore(std::string socket, std::string file, NodeAddresses addresses);

}  // namespace shoal::app
