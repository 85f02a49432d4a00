// The simulated etcd as a program. process.cpp defines io::Child, so the daemon starts it with its usual command line.
#pragma once

#include "simulation/host.hpp"

namespace shoal::simulation::etcd {

// Kills the etcd on that host, if one runs.
void kill(Host& host);

}  // namespace shoal::simulation::etcd
