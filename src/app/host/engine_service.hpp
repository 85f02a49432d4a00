// Keeps the daemon from starting an engine that an administrator has stopped.
//
// Any connection to a socket-activated engine starts it, even one that is made while it stops. So the package adds
// commands to docker.service that write its state to a file (packaging/docker-service.conf), and the daemon reads that
// before each connection of its own. Clients' requests are passed on regardless, as they would be without Shoal.
#pragma once

#include <string>

#include "base/error.hpp"

namespace shoal::app {

// Fails while systemd starts or stops the engine, or keeps it stopped.
[[nodiscard]] Result<> check_engine_service(const std::string& engine_socket,
                                            const std::string& state_file = "/run/shoal/engine-state");

}  // namespace shoal::app
