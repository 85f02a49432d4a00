// `shoal default-endpoint`: makes Docker's clients on this host use Shoal.
//
// Where systemd holds the engine's socket, Shoal takes its path, which serves every client. Elsewhere it can only set
// DOCKER_HOST for logins.
#pragma once

#include "app/daemon.hpp"

namespace shoal::app {

Async<Result<>> turn_default_endpoint_on(DaemonOptions options);
Async<Result<>> turn_default_endpoint_off(DaemonOptions options);

// The same as `off`, but it prints nothing.
Async<Result<>> restore_default_endpoint(DaemonOptions options);

}  // namespace shoal::app
